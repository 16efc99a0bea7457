"""The kind of wrapper that is a file of selectors."""

from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from analysis.base.codec import to_json
from analysis.base.errors import InputError
from analysis.items.findings import Offer
from analysis.items.output import ScraperOutput
from analysis.items.run_checks import RunExpectation
from analysis.selector_files.definition import SelectorFile
from analysis.selector_files.offers import RepairPlan
from monitor.config.limits import Limits
from monitor.home import Home
from monitor.patching.case_folder import CaseWriter
from monitor.patching.failing_case import write_instructions
from monitor.scrapers.answers import Answers
from monitor.scrapers.hidden_values import HiddenValues
from monitor.scrapers.recorded_answers import Replay
from monitor.scrapers.run_log import Result
from monitor.scrapers.scraper import Scraper
from monitor.wrappers.kinds.interface import Past, Proposal
from monitor.wrappers.kinds.selector_edits import diff_of, write_plan
from monitor.wrappers.kinds.selector_offers import RepairOffers
from monitor.wrappers.kinds.selector_runs import SelectorRuns
from monitor.wrappers.kinds.selector_search import proposal_for
from monitor.wrappers.status import WrapperStatus
from monitor.wrappers.stored_runs import stored_recording
from reports.messages.scraper_text import problem_text


@dataclass(frozen=True)
class SelectorKind:
    scraper: Scraper
    selectors: SelectorFile
    limits: Limits
    text: str = ""  # Of its file.
    is_pure: bool = True

    @property
    def digest(self) -> str:
        return sha256(self.text.encode(errors="replace")).hexdigest()

    @cached_property
    def version(self) -> str:
        fields = [(field.path, self.selectors.key_of(field), field.optional) for field in self.selectors.walk()]
        return sha256(repr(fields).encode()).hexdigest()[:32]

    def is_edited(self) -> bool:
        """Say no: the file was read whole, so no run can have seen half of an edit."""
        return False

    def run(self, answers: Answers) -> Result:
        page = answers.recording.page
        output = self._runs.output_for(page) if page else ScraperOutput()
        return Result(output, answers.recording, HiddenValues(self.scraper))

    def examine(self, result: Result, usual: RunExpectation, past: Past) -> tuple[Result, RunExpectation]:
        assert result.recording.page
        output, usual = self._runs.examined(result.output, result.recording.page, usual, past)
        return replace(result, output=output), usual

    def propose(self, home: Home, status: WrapperStatus, chosen: dict[int, str]) -> Proposal:
        return proposal_for(home, status, self._runs)

    def edits(self, home: Home, status: WrapperStatus, offer: Offer) -> list[Path]:
        self._plan_of(home, status, offer)
        return [status.wrapper.project.file]

    def apply(self, home: Home, status: WrapperStatus, offer: Offer) -> None:
        write_plan(home, status, self._plan_of(home, status, offer))

    def write_failing_case(self, home: Home, status: WrapperStatus, folder: Path) -> None:
        state = status.broken[status.worst]
        if (new := stored_recording(home, state.broken_run_id)) is None:
            raise InputError(
                f"{status.wrapper.name} has no recording of its break. Run `domdrift check` for a new one."
            )
        writer, old = CaseWriter(folder, HiddenValues(self.scraper)), stored_recording(home, state.worked_run_id)
        described = {
            "lists": to_json(state.expectation),
            "old": old and writer.stored_replay("old", Replay(old)),
            "new": writer.stored_replay("new", Replay(new)),
        }
        writer.write_description(self.scraper, self.scraper.target, described)
        write_instructions(writer, "SELECTORS.txt", map(problem_text, state.problems))

    @property
    def _runs(self) -> SelectorRuns:
        return SelectorRuns(self.selectors, self.limits)

    def _plan_of(self, home: Home, status: WrapperStatus, offer: Offer) -> RepairPlan:
        project, plan = status.wrapper.project, RepairOffers(home, status).best()
        if project.fault:
            raise InputError(project.fault)
        if diff_of(project, plan) != offer.findings.diff:
            cure = f"See `domdrift wrapper check {project.name}`."
            raise InputError(f"{project.file} or its pages have changed since that repair was offered. {cure}")
        return plan
