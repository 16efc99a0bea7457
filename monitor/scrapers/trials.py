"""Runs a scraper with edits, in a copy of its source."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from analysis.base.page_input import PageInput
from analysis.items.item_checks import ItemExpectation, ItemProblem, judge_items
from analysis.items.item_comparison import same_data
from analysis.items.output import ScraperOutput
from analysis.patches.query_repair import shown_text
from monitor.config.limits import Limits
from monitor.scrapers.runner_process import Runner
from monitor.scrapers.scraper import Scraper, ScraperInput
from monitor.scrapers.source_folder import Source, look_at
from monitor.scrapers.unsteady_fields import unsteady_fields
from monitor.workers.process_pool import LimitError, run_in_sandbox

Edited = Mapping[str, bytes]  # The files that differ from the source.


@dataclass(frozen=True, eq=False)
class TrialPage:
    """A page that a scraper must read."""

    name: str
    # Its latest capture. A spider's request is rebuilt from whichever of these has parents that lead to it.
    inputs: tuple[ScraperInput, ...]
    expectation: ItemExpectation
    last_good: ScraperInput | None = None
    sibling: Scraper | None = None  # Another scraper with the same source, if it is that one's page.

    @property
    def callback(self) -> str | None:
        return self.inputs[0].response.request.callback


class Trials:
    def __init__(self, scraper: Scraper, source: Source, limits: Limits) -> None:
        self.sources = read_sources(source, ".py")
        self.count = 0
        self._scraper, self._source, self._limits = scraper, source, limits
        self._written: dict[Scraper, Edited] = {}
        self._runners: dict[Scraper, Runner] = {}
        self._outputs: dict[tuple[object, ...], ScraperOutput] = {}

    def run(
        self, edited: Edited, given: ScraperInput, *, trace: bool = False, sibling: Scraper | None = None
    ) -> ScraperOutput:
        if (key := (frozenset(edited.items()), id(given), trace, sibling)) not in self._outputs:
            self.count += 1
            scraper = sibling or self._scraper
            runner = self._runner_with(scraper.project, edited)
            self._outputs[key] = runner.run(given, trace, target=scraper.target, clock=self._limits.clock)
        return self._outputs[key]

    def output(self, edited: Edited, page: TrialPage, *, trace: bool = False) -> ScraperOutput:
        for given in page.inputs:
            if not (output := self.run(edited, given, trace=trace, sibling=page.sibling)).is_uncaptured:
                break
        return output

    def problems(self, edited: Edited, page: TrialPage) -> list[ItemProblem]:
        return judge_items(page.expectation, self.output(edited, page))

    def is_same(self, one: ScraperOutput, other: ScraperOutput, page: TrialPage) -> bool:
        """Two outputs for that page, or for its last good capture."""
        if same_data(one, other, ()):
            return True
        given = page.last_good or page.inputs[0]
        twice = (self.run({}, given, trace=trace, sibling=page.sibling).items for trace in (True, False))
        return same_data(one, other, unsteady_fields(*twice))

    def forget_outputs(self) -> None:
        self._outputs = {}

    def start_afresh(self) -> None:
        """Reloading leaves the libraries as earlier trials left them."""
        for runner in self._runners.values():
            runner.close()
        self._outputs = {key: output for key, output in self._outputs.items() if not key[0]}

    def remove(self) -> None:
        for runner in self._runners.values():
            runner.remove()

    def _runner_with(self, project: Scraper, edited: Edited) -> Runner:
        if project not in self._runners:
            self._runners[project] = Runner(project, self._source, tracing=True, is_trial=True)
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


def text_of(given: ScraperInput, limits: Limits) -> str:
    """What the page shows. Empty if it is too large to be parsed."""
    page_input = PageInput(given.response.body, content_type=given.response.content_type)
    try:
        return run_in_sandbox(limits, "timeout", shown_text, page_input)
    except LimitError:
        return ""
