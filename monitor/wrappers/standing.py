"""The four things that can be said of a wrapper, and what its pages have to do with them."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from analysis.base.verdicts import Verdict
from snapshots.db.store import Connection
from snapshots.queries import health
from snapshots.tables import captures, series
from snapshots.tables.incidents import PUSHES, STALE
from snapshots.tables.pages import Page


class Status(StrEnum):
    OK = "ok"
    BROKEN = "broken"
    DOWN = "down"  # Its site gives errors or a wall.
    UNWATCHED = "unwatched"  # domdrift cannot tell.


@dataclass(frozen=True)
class Standing:
    status: Status
    why: str | None = None
    is_lapse: bool = False  # It used to be watched, and neither the user nor another incident accounts for that.


def failing_pages(db: Connection, given: list[Page]) -> list[str]:
    """Return a reason for each of those pages whose latest capture is an outage."""
    rows = ((page, series.row_of(db, latest.id)) for page in given if (latest := captures.latest(db, page.id)))
    return [f"{row['reason']}, at {page.name}" for page, row in rows if row and row["verdict"] == Verdict.OUTAGE]


def unchecked_since(db: Connection, given: list[Page], late: datetime) -> bool:
    """Tell whether all those pages were due to be fetched before that time, or have stopped being pushed."""
    return bool(given) and all(
        health.has_ongoing(db, page.id, STALE, PUSHES)
        if page.options.pushed
        else bool(page.due_at and page.due_at < late)
        for page in given
    )
