"""Runs a scraper on recordings with edits to its source, in a sandbox of their own."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace

from analysis.base.page_input import PageInput
from analysis.items.item_checks import judge_items
from analysis.items.item_comparison import same_data
from analysis.items.output import FailureKind, ScraperOutput
from analysis.items.problems import ItemProblem, Symptom
from analysis.items.recording import Answer
from analysis.patches.query_repair import shown_text
from monitor.config.limits import Limits
from monitor.patching.trial_page import TrialPage
from monitor.patching.unsteady_fields import unsteady_fields
from monitor.scrapers.hidden_values import HiddenValues
from monitor.scrapers.recorded_answers import Replay
from monitor.scrapers.run_surveys import surveyed, with_survey
from monitor.scrapers.scraper import Scraper
from monitor.scrapers.scraper_runner import Runner
from monitor.scrapers.source_folder import Source, look_at
from monitor.workers.process_pool import LimitError, run_in_sandbox

Edited = Mapping[str, bytes]  # The files that differ from the source.
LONGEST_SEARCH_SECONDS = 300
_MOST_HANGS = 2


class Trials:
    def __init__(self, scraper: Scraper, source: Source, limits: Limits) -> None:
        self.sources = read_sources(source, ".py")
        self.count = 0
        self.hidden = HiddenValues(scraper)  # Of all its runs.
        self._scraper, self._source, self._limits = scraper, source, limits
        self._deadline, self._hangs = time.monotonic() + LONGEST_SEARCH_SECONDS, 0
        self._written: dict[Scraper, Edited] = {}
        self._runners: dict[Scraper, Runner] = {}
        self._outputs: dict[tuple[object, ...], ScraperOutput] = {}
        self._pages: dict[Replay, Answer | None] = {}

    def run(
        self, edited: Edited, given: Replay, *, trace: bool = False, sibling: Scraper | None = None
    ) -> ScraperOutput:
        if (key := (frozenset(edited.items()), given, trace, sibling)) not in self._outputs:
            if edited and (time.monotonic() > self._deadline or self._hangs >= _MOST_HANGS):
                raise LimitError("the search for a patch has had its time")
            self.count += 1
            scraper = sibling or self._scraper
            result = self._runner_with(scraper, edited).replay(scraper, given, trace=trace, clock=self._limits.clock)
            self.hidden.values = result.hidden.values | self.hidden.values
            self._pages[given] = given.page or result.recording.page_of(None)
            if given.callback:
                output = with_survey(result.output, self._pages[given], self._limits)
            else:
                output = surveyed(result, self._limits).output
            if edited and output.survey:
                # A patch is meant to read other elements. It must still read them under the same headings.
                before, now = (
                    self.run({}, given, trace=True, sibling=sibling).profile.values_to_find,
                    output.profile.values_to_find,
                )
                changed = [name for name in now if now[name] != before.get(name)]
                output = replace(output, survey=output.survey.without_looks(changed))
            self._outputs[key] = output
            self._hangs += bool(result.output.failure and result.output.failure.kind is FailureKind.LIMIT)
        return self._outputs[key]

    def output(self, edited: Edited, page: TrialPage, *, trace: bool = False) -> ScraperOutput:
        return self.run(edited, page.latest, trace=trace, sibling=page.sibling)

    def problems(self, edited: Edited, page: TrialPage) -> list[ItemProblem]:
        problems = judge_items(page.expectation, self.output(edited, page)) or self.sample_problems(edited, page)
        return held_against_an_edit(problems, self.problems({}, page)) if edited else problems

    def sample_problems(self, edited: Edited, page: TrialPage) -> list[ItemProblem]:
        """Return what its callback's pages show together. Another field's new form holds back no mend."""
        problems = page.sample_problems(lambda given: self.run(edited, given))
        if not edited or not problems or not judge_items(page.expectation, self.output({}, page)):
            return problems
        unedited = {(problem.field, problem.symptom) for problem in self.sample_problems({}, page)}
        of_the_site = {(field, symptom) for field, symptom in unedited if symptom in (Symptom.FORM, Symptom.FLAW)}
        return [problem for problem in problems if (problem.field, problem.symptom) not in of_the_site]

    def page_read(self, given: Replay) -> Answer | None:
        """Return its page, which for a callback that only a patch reaches is known once that has been tried."""
        return given.page or self._pages.get(given)

    def is_same(self, one: ScraperOutput, other: ScraperOutput, page: TrialPage) -> bool:
        """Compare two outputs for that page, or for its last good capture."""
        if same_data(one, other, ()):
            return True
        given = page.last_good or page.latest
        first, second = (self.run({}, given, trace=trace, sibling=page.sibling).items for trace in (True, False))
        return same_data(one, other, unsteady_fields(first, second, given.recording.at))

    def forget_outputs(self) -> None:
        self._outputs, self._pages = {}, {}

    def start_afresh(self) -> None:
        """Reloading leaves the libraries as earlier trials left them."""
        for runner in self._runners.values():
            runner.close()
        self._outputs = {key: output for key, output in self._outputs.items() if not key[0]}

    def remove(self) -> None:
        for runner in self._runners.values():
            runner.remove()

    def _runner_with(self, scraper: Scraper, edited: Edited) -> Runner:
        if (project := scraper.project) not in self._runners:
            self._runners[project] = Runner(scraper, self._source, tracing=True, is_trial=True)
        if edited != self._written.get(project, {}):
            self._runners[project].edit(edited)
            self._written[project] = edited
        return self._runners[project]


@contextmanager
def trials_of(scraper: Scraper, limits: Limits) -> Iterator[Trials]:
    trials = Trials(scraper, look_at(scraper), limits)
    try:
        yield trials
    finally:
        trials.remove()


def read_sources(source: Source, ending: str = "") -> dict[str, bytes]:
    sources = {}
    for file in source.files:
        with suppress(OSError):
            sources.update({file: (source.folder / file).read_bytes()} if file.endswith(ending) else {})
    return sources


def text_of(page: Answer | None, limits: Limits) -> str:
    """Return what the page shows. It is empty if the page is too large to be parsed."""
    if page is None:
        return ""
    page_input = PageInput(page.body, content_type=page.header("content-type"))
    try:
        return run_in_sandbox(limits, "timeout", shown_text, page_input)
    except LimitError:
        return ""


def held_against_an_edit(problems: list[ItemProblem], unedited: list[ItemProblem]) -> list[ItemProblem]:
    """Return the problems without text that the site has garbled, unless that is what broke. No selector garbles."""

    def is_garbling(problem: ItemProblem) -> bool:
        return problem.symptom is Symptom.GARBLED

    if any(map(is_garbling, unedited)):
        return problems
    return [problem for problem in problems if not is_garbling(problem)]
