"""The PDFs of reports that wait to be sent, since another machine may send one than drew it."""

from base64 import b64decode, b64encode
from datetime import datetime

from sqlalchemy import Connection, delete

from snapshots.db import schema
from snapshots.tables import marks, outbox
from snapshots.tables.marks import Mark

_PREFIX = "report_file:"


def keep(db: Connection, path: str, pdf: bytes, now: datetime) -> None:
    """Call once the report is queued. Those that no channel waits for any more are dropped."""
    awaited = {_PREFIX + row.report.path for row in outbox.waiting(db) if row.report}
    name = schema.marks.c.name
    db.execute(delete(schema.marks).where(name.startswith(_PREFIX, autoescape=True), name.not_in(awaited)))
    if _PREFIX + path in awaited:
        marks.put(db, _PREFIX + path, Mark(now, b64encode(pdf).decode()))


def read(db: Connection, path: str) -> bytes | None:
    mark = marks.get(db, _PREFIX + path)
    return b64decode(mark.note) if mark else None
