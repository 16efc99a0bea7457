"""A summary of what each scraper made of each capture."""

from sqlalchemy import Connection, delete, select

from analysis.items.run_summary import RunSummary
from snapshots.db.prepared_statements import rows_by, upsert
from snapshots.db.schema import captures, scraper_runs

_SUMMARY = ("source_digest", "item_count", "request_count", "filled", "items_digest", "problem")


def save(db: Connection, scraper: str, capture_id: int, summary: RunSummary) -> None:
    """Unless the capture has been pruned meanwhile."""
    if rows_by(db, captures, "id", capture_id):
        upsert(db, scraper_runs, {"capture_id": capture_id, "scraper": scraper} | stored_summary(summary))


def of_capture(db: Connection, capture_id: int) -> dict[str, RunSummary]:
    """By the scraper's name."""
    return {row.scraper: _summary(row) for row in rows_by(db, scraper_runs, "capture_id", capture_id)}


def of_page(db: Connection, scraper: str, page_id: int) -> dict[int, RunSummary]:
    """By the capture's id, oldest first."""
    query = select(scraper_runs).join(captures).where(captures.c.page_id == page_id, scraper_runs.c.scraper == scraper)
    return {row.capture_id: _summary(row) for row in db.execute(query.order_by(captures.c.captured_at, captures.c.id))}


def forget(db: Connection, scraper: str) -> None:
    db.execute(delete(scraper_runs).where(scraper_runs.c.scraper == scraper))


def stored_summary(summary: RunSummary) -> dict[str, object]:
    return {name: getattr(summary, name) for name in _SUMMARY}


def _summary(row: object) -> RunSummary:
    return RunSummary(**{name: getattr(row, name) for name in _SUMMARY})
