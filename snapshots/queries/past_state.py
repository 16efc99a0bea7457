"""Where a page stood at a past moment, for reports."""

from datetime import datetime

from sqlalchemy import Connection, select

from analysis.base.verdicts import Verdict
from snapshots.db.schema import assessments, captures
from snapshots.tables.series import SeriesRow, row_of


def last_good_row(db: Connection, page_id: int, before: datetime) -> SeriesRow | None:
    """The newest analysed capture before that moment that is not an outage."""
    query = (
        select(captures.c.id)
        .join(assessments)
        .where(captures.c.page_id == page_id, captures.c.captured_at < before, assessments.c.verdict != Verdict.OUTAGE)
        .order_by(captures.c.captured_at.desc(), captures.c.id.desc())
    )
    capture_id = db.scalar(query.limit(1))
    return None if capture_id is None else row_of(db, capture_id)
