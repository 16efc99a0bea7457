"""What users decided about captures. The log is only ever added to, and derived data is rebuilt from it."""

from dataclasses import asdict, dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import Connection, insert

from snapshots.db.prepared_statements import rows_by
from snapshots.db.schema import decisions


class Kind(StrEnum):
    ACCEPT = "accept"
    FALSE_ALARM = "false-alarm"
    MISSED = "missed"
    PRUNE = "prune"  # It is about the whole history, and is logged at its first capture.


@dataclass(frozen=True)
class Decision:
    page_id: int
    capture_id: int
    at: datetime
    kind: Kind
    note: str = ""


def add(db: Connection, decision: Decision) -> None:
    db.execute(insert(decisions), asdict(decision))


def of_page(db: Connection, page_id: int) -> list[Decision]:
    rows = rows_by(db, decisions, "page_id", page_id)
    return [Decision(row.page_id, row.capture_id, row.at, Kind(row.kind), row.note) for row in rows]


def accepted(db: Connection, page_id: int) -> set[int]:
    """The ids of the captures that begin a baseline at the user's wish."""
    return {decision.capture_id for decision in of_page(db, page_id) if decision.kind is Kind.ACCEPT}
