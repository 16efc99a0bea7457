"""A summary of what each scraper made of each capture."""

from typing import Any

from sqlalchemy import Connection, select

from analysis.items.run_summary import RunSummary
from analysis.items.scraper_state import Run, Trail, Visit
from snapshots.db.prepared_statements import rows_by, upsert
from snapshots.db.schema import captures, scraper_runs
from snapshots.tables.scraper_pages import read_request, stored_request

_SUMMARY = ("source_digest", "item_count", "request_count", "filled", "digests", "problem")


def save(db: Connection, scraper: str, run: Run, *, over_good: bool = False) -> None:
    """A good run is what a replay is held against, so it stays. A pruned capture gets none."""
    capture_id = run.trail[-1].capture_id
    known = [row for row in rows_by(db, scraper_runs, "capture_id", capture_id) if row.scraper == scraper]
    if (over_good or all(row.problem for row in known)) and rows_by(db, captures, "id", capture_id):
        row = {"capture_id": capture_id, "scraper": scraper, "trail": stored_trail(run.trail)}
        upsert(db, scraper_runs, row | stored_summary(run.summary))


def of_scraper(db: Connection, scraper: str) -> list[Run]:
    """Oldest first."""
    query = select(scraper_runs).join(captures).where(scraper_runs.c.scraper == scraper)
    rows = db.execute(query.order_by(captures.c.captured_at, captures.c.id))
    return [Run(read_trail(row.trail), read_summary(row._asdict())) for row in rows]


def stored_summary(summary: RunSummary) -> dict[str, object]:
    return {name: getattr(summary, name) for name in _SUMMARY}


def read_summary(kept: dict[str, Any]) -> RunSummary:
    return RunSummary(*(kept[name] for name in _SUMMARY))


def stored_trail(trail: Trail) -> list[dict[str, Any]]:
    return [{"request": stored_request(visit.request), "capture_id": visit.capture_id} for visit in trail]


def read_trail(kept: list[dict[str, Any]]) -> Trail:
    return tuple(Visit(read_request(visit["request"]), visit["capture_id"]) for visit in kept)
