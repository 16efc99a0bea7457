"""Named moments, such as when the next report is due."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, delete

from snapshots.db.prepared_statements import row_by, upsert
from snapshots.db.schema import marks


@dataclass(frozen=True)
class Mark:
    at: datetime
    note: str = ""


def get(db: Connection, name: str) -> Mark | None:
    row = row_by(db, marks, "name", name)
    return Mark(row.at, row.note) if row else None


def put(db: Connection, name: str, mark: Mark) -> None:
    upsert(db, marks, {"name": name, "at": mark.at, "note": mark.note})


def remove(db: Connection, name: str) -> None:
    db.execute(delete(marks).where(marks.c.name == name))


def remove_past(db: Connection, prefix: str, now: datetime) -> None:
    db.execute(delete(marks).where(marks.c.name.startswith(prefix, autoescape=True), marks.c.at < now))
