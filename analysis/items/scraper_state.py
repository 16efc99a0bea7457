"""How one scraper stands on one page."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from analysis.items.item_checks import ItemProblem
from analysis.items.item_expectation import ItemExpectation
from analysis.items.output import Item, ScraperRequest
from analysis.items.run_summary import RunSummary


class Blame(StrEnum):
    """The values are stored."""

    SITE = "site"  # The same source still reads the last good capture.
    SOURCE = "source"  # The source has changed, and now fails on the last good capture too.
    UNKNOWN = "unknown"  # There is no good capture to try it on.


class Visit(NamedTuple):
    request: ScraperRequest
    capture_id: int


# The captures that led a spider to a page, from its start page on, and then the page's own.
Trail = tuple[Visit, ...]


class Run(NamedTuple):
    trail: Trail
    summary: RunSummary


@dataclass(frozen=True)
class ScraperState:
    checked: Trail
    checked_at: datetime  # When that capture was made.
    summary: RunSummary
    items: list[Item] = field(default_factory=list)  # The first few, cut short.
    expectation: ItemExpectation = field(default_factory=ItemExpectation)
    worked: Trail = ()  # The last on which it worked. A newly sampled page may have that of another page.
    worked_digest: str = ""  # Of the source at that time.
    worked_items: list[Item] = field(default_factory=list)
    problems: list[ItemProblem] = field(default_factory=list)
    blame: Blame = Blame.UNKNOWN
    # None in spite of problems, if they rest only on what other pages gave and most of its kind have none.
    broken_since: datetime | None = None
    excused: str | None = None  # The `outcome_key` of a run that was labelled a false alarm.

    @property
    def checked_id(self) -> int:
        return self.checked[-1].capture_id

    @property
    def worked_id(self) -> int | None:
        return self.worked[-1].capture_id if self.worked else None

    @property
    def callback(self) -> str | None:
        return self.checked[-1].request.callback

    @property
    def is_broken(self) -> bool:
        return self.broken_since is not None

    def to_be_run_again(self) -> "ScraperState":
        """Even on the same bytes."""
        return replace(self, summary=replace(self.summary, source_digest=""))

    def without_problems(self) -> "ScraperState":
        return replace(self, problems=[], blame=Blame.UNKNOWN, broken_since=None)
