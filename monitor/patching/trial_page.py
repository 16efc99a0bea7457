"""A page that a scraper must read, and what is expected of it there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from analysis.items.item_checks import judge_items
from analysis.items.item_expectation import ItemExpectation
from analysis.items.output import ScraperOutput
from analysis.items.page_survey import joined_survey
from analysis.items.problems import ItemProblem
from analysis.items.visit_pairs import visits_for
from monitor.scrapers.recorded_answers import Replay
from monitor.scrapers.scraper import Scraper

_MOST_SAMPLES = 12


@dataclass(frozen=True, eq=False)
class TrialPage:
    name: str
    latest: Replay
    expectation: ItemExpectation
    last_good: Replay | None = None
    sibling: Scraper | None = None  # Another scraper with the same source, if it is that one's page.
    of_callback: ItemExpectation | None = None  # What is expected of all the pages of its callback together.

    @property
    def callback(self) -> str | None:
        return self.latest.callback

    def sample_problems(self, read: Callable[[Replay], ScraperOutput]) -> list[ItemProblem]:
        """Return the wrong values that only all its callback's pages together show, such as a placeholder."""
        if self.of_callback is None or not 1 < len(self._samples) <= _MOST_SAMPLES:
            return []
        outputs = [output for output in map(read, self._samples) if not output.failure]
        surveys = [output.survey for output in outputs if output.survey]
        survey = joined_survey(surveys) if len(surveys) == len(outputs) else None
        together = ScraperOutput([item for output in outputs for item in output.items], survey=survey)
        return [problem for problem in judge_items(self.of_callback, together) if problem.symptom.is_of_the_values]

    @cached_property
    def _samples(self) -> list[Replay]:
        others = (number for number in visits_for(self.latest.recording, self.callback) if number != self.latest.visit)
        return [self.latest, *(replace(self.latest, visit=number) for number in others)]
