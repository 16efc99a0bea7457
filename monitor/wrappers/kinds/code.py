"""The three kinds of wrapper that are a user's code: a function, a command and a spider."""

from dataclasses import dataclass
from pathlib import Path

from analysis.base.errors import InputError
from analysis.items.findings import Offer
from analysis.items.run_checks import RunExpectation
from analysis.patches.edit_check import only_traced_queries_differ
from analysis.patches.patch import Patch, patched
from analysis.patches.python_source import Span
from analysis.patches.query_spans import query_spans, spans_on_lines
from monitor.base.whole_files import write_whole
from monitor.config.limits import Limits
from monitor.home import Home
from monitor.patching.diagnosis import Diagnosis, diagnose
from monitor.patching.failing_case import write_failing_case
from monitor.patching.findings import findings_of
from monitor.patching.trials import read_sources, trials_of
from monitor.scrapers.answers import Answers
from monitor.scrapers.run_log import Result
from monitor.scrapers.run_surveys import surveyed
from monitor.scrapers.runner_pool import run_scraper
from monitor.scrapers.scraper import Scraper
from monitor.scrapers.source_folder import Source, look_at
from monitor.wrappers.kinds.interface import Past, Proposal
from monitor.wrappers.kinds.siblings import RegisteredSiblings, broken_alike
from monitor.wrappers.kinds.trial_pages import trial_pages
from monitor.wrappers.status import WrapperStatus

_OWN_PARTS_TRIED = 5


@dataclass(frozen=True)
class CodeKind:
    scraper: Scraper
    source: Source
    limits: Limits
    is_pure: bool = False  # Code can read the clock, the network and chance.

    @property
    def digest(self) -> str:
        return self.source.digest

    @property
    def version(self) -> str:
        return self.scraper.version(self.source.digest)

    def is_edited(self) -> bool:
        return look_at(self.scraper).digest != self.source.digest

    def run(self, answers: Answers) -> Result:
        return surveyed(run_scraper(self.scraper, self.source, answers, self.limits.clock), self.limits)

    def examine(self, result: Result, usual: RunExpectation, past: Past) -> tuple[Result, RunExpectation]:
        """Add nothing: code gives no hint of when its page needs a look, so each of its runs has had one."""
        return result, usual

    def propose(self, home: Home, status: WrapperStatus, chosen: dict[int, str]) -> Proposal:
        state = status.broken[status.worst]
        # A scraper that hangs would do so on every trial.
        diagnosis = None if state.has_hung else self._diagnosis(home, status, chosen)
        if diagnosis is None or not diagnosis.problems:
            return Proposal()
        findings = findings_of(diagnosis, self.scraper, state.blame)
        digests = diagnosis.patch.digests if diagnosis.patch else None
        return Proposal(findings, digests, alike=broken_alike(home, status, diagnosis, findings))

    def edits(self, home: Home, status: WrapperStatus, offer: Offer) -> list[Path]:
        return [self.scraper.source / file for file in self._patched_files(offer)]

    def apply(self, home: Home, status: WrapperStatus, offer: Offer) -> None:
        files = self._patched_files(offer)
        if not self._passes_guard(home, status, offer, files):
            raise InputError(
                "The stored patch changes more than queries, so it was not applied. Check the wrapper again."
            )
        try:
            write_whole({self.scraper.source / file: text for file, text in files.items()})
        except OSError as error:
            cure = "Apply the patch with `git apply`."
            raise InputError(f"The source cannot be written: {error.strerror}. {cure}") from None

    def write_failing_case(self, home: Home, status: WrapperStatus, folder: Path) -> None:
        if (diagnosis := self._diagnosis(home, status, {})) is None:
            raise InputError(
                f"{status.wrapper.name} has no recording of its break. Run `domdrift check` for a new one."
            )
        findings = findings_of(diagnosis, self.scraper, status.broken[status.worst].blame)
        write_failing_case(folder, self.scraper, diagnosis, findings)

    def _diagnosis(self, home: Home, status: WrapperStatus, chosen: dict[int, str]) -> Diagnosis | None:
        """Look into its worst page. Return None if that recording cannot be read."""
        if not (pages := trial_pages(home, status, status.worst)):
            return None
        others = [part for part in status.states if part != status.worst and part not in status.outdated]
        for is_broken in (True, False):
            for part in [part for part in others if (part in status.broken) == is_broken][:_OWN_PARTS_TRIED]:
                pages += trial_pages(home, status, part)
        return diagnose(
            self.scraper, pages[0], pages[1:], self.limits, chosen, RegisteredSiblings(home, status.wrapper)
        )

    def _patched_files(self, offer: Offer) -> dict[str, bytes]:
        files = patched(Patch(offer.findings.diff or "", offer.digests or {}), read_sources(self.source, ".py"))
        return {file: text or b"" for file, text in files.items()}

    def _passes_guard(self, home: Home, status: WrapperStatus, offer: Offer, files: dict[str, bytes]) -> bool:
        """Tell whether only queries change that the scraper makes on the last good captures of its broken pages.

        If none of those can be traced any more, the lines that the offer names stand in for the trace.
        """
        spans: set[Span] = set()
        with trials_of(self.scraper, self.limits) as trials:
            for page in (page for part in status.broken for page in trial_pages(home, status, part)):
                trace = trials.run({}, page.last_good, trace=True).trace if page.last_good else None
                if trace:
                    spans |= query_spans(trace.queries, trials.sources)
                if only_traced_queries_differ(trials.sources, files, spans):
                    return True
        spans = spans or spans_on_lines([line.place for line in offer.findings.lines], trials.sources)
        return only_traced_queries_differ(trials.sources, files, spans)
