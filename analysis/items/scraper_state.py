"""How one wrapper stands: on each page that it is given, or as a whole if it fetches for itself."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from analysis.items.field_readings import FieldReading
from analysis.items.output import Item
from analysis.items.problems import ItemProblem
from analysis.items.run_checks import RunExpectation
from analysis.items.run_summary import RunSummary

# In the place of a source's digest: it is not known what was run, so no difference can be put down to an edit.
NO_VERSION = ""


class Blame(StrEnum):
    """The values are stored."""

    SITE = "site"  # The same source still reads the last good recording.
    SOURCE = "source"  # The source has changed, and now fails on the last good recording too.
    UNKNOWN = "unknown"  # There is no good recording to try it on.


@dataclass(frozen=True)
class ScraperState:
    checked_at: datetime  # The time of its latest run.
    summary: RunSummary
    run_id: int | None = None
    page_id: int | None = None  # The page that shows most of how it stands, and that page's capture in the run.
    capture_id: int | None = None
    items: list[Item] = field(default_factory=list)  # The first few, cut short.
    readings: dict[str, FieldReading] = field(default_factory=dict)
    expectation: RunExpectation = field(default_factory=RunExpectation)
    worked_run_id: int | None = None  # Its last good run.
    worked_digest: str = ""  # Of the source at that time.
    worked_items: list[Item] = field(default_factory=list)
    problems: list[ItemProblem] = field(default_factory=list)
    error_at: list[str] = field(default_factory=list)  # FILE:LINE and that line, if it raised an error.
    has_hung: bool = False  # Its latest run passed one of its limits.
    blame: Blame = Blame.UNKNOWN
    broken_since: datetime | None = None
    broken_run_id: int | None = None  # The latest run that showed the break. Later ones may have met an outage.
    lesson: RunExpectation | None = None  # What to expect if the user says that the broken run is right.
    excused: str | None = None  # The `outcome_key` of a run that the user has said is right.
    outage: str | None = None  # What the site gave in the latest run, if that left nothing to judge.
    outage_runs: int = 0  # How many in a row.
    outage_id: int | None = None  # Its incident.
    fault: str | None = None  # Why domdrift could not judge the latest run, and the cure.

    @property
    def is_broken(self) -> bool:
        return self.broken_since is not None

    @property
    def broken_fields(self) -> list[str]:
        return list(dict.fromkeys(problem.field for problem in self.problems if problem.field is not None))

    def without_problems(self) -> "ScraperState":
        sound = replace(self, problems=[], error_at=[], blame=Blame.UNKNOWN, lesson=None)
        return replace(sound, broken_since=None, broken_run_id=None)
