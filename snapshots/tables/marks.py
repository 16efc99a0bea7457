"""Named moments, such as when the next report is due."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from snapshots.db.prepared_statements import upsert
from snapshots.db.schema import marks


@dataclass(frozen=True)
class Mark:
    at: datetime
    note: str = ""


def get(db: Connection, name: str) -> Mark | None:
    row = db.execute(select(marks).where(marks.c.name == name)).first()
    return Mark(row.at, row.note) if row else None


def put(db: Connection, name: str, mark: Mark) -> None:
    upsert(db, marks, {"name": name, "at": mark.at, "note": mark.note})
