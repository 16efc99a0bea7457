"""How each scraper stands, for each part of its work: a page or a URL that it is given, or else all of it."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, select

from analysis.base.times import format_time
from analysis.items.item_checks import ItemProblem, Symptom
from analysis.items.scraper_state import Blame, ScraperState
from snapshots.db.prepared_statements import rows_by, upsert
from snapshots.db.schema import scraper_states
from snapshots.tables.item_expectations import read_run_expectation, stored_run_expectation
from snapshots.tables.scraper_runs import read_summary, stored_summary

_PLAIN = (
    *("run_id", "capture_id", "items", "worked_run_id", "worked_digest", "worked_items", "broken_run_id"),
    *("error_at", "has_hung", "excused", "outage", "outage_runs", "outage_id", "fault"),
)


def of_page(db: Connection, page_id: int) -> dict[str, ScraperState]:
    """Return the states that show on that page, by the scraper's name."""
    return {row.scraper: _state(row) for row in rows_by(db, scraper_states, "page_id", page_id)}


def of_scraper(db: Connection, scraper: str) -> dict[str, ScraperState]:
    """Return them by their part. Some may be of pages that it is no longer given."""
    return {row.part: _state(row) for row in rows_by(db, scraper_states, "scraper", scraper)}


def troubled(db: Connection) -> dict[str, set[str]]:
    """Return the scrapers that are broken or could not be run, each with the versions of its source that were tried."""
    state, versions = scraper_states.c.state, defaultdict(set)
    query = select(scraper_states.c.scraper, state["summary"]["source_digest"].as_string())
    for name, version in db.execute(
        query.where(scraper_states.c.broken_since.is_not(None) | state["fault"].as_string().is_not(None))
    ):
        versions[name].add(version)
    return versions


def save(db: Connection, scraper: str, part: str, state: ScraperState) -> None:
    row = {"scraper": scraper, "part": part, "page_id": state.page_id, "broken_since": state.broken_since}
    upsert(db, scraper_states, row | {"state": _stored_state(state)})


def remove(db: Connection, scraper: str, part: str) -> None:
    db.execute(delete(scraper_states).where(scraper_states.c.scraper == scraper, scraper_states.c.part == part))


def _stored_state(state: ScraperState) -> dict[str, Any]:
    """The JSON in `scraper_states.state`. A key that is added must be read with a default, for older rows."""
    return {name: getattr(state, name) for name in _PLAIN} | {
        "checked_at": format_time(state.checked_at),
        "summary": stored_summary(state.summary),
        "expectation": stored_run_expectation(state.expectation),
        "lesson": state.lesson and stored_run_expectation(state.lesson),
        "problems": [[one.field, one.symptom.value, one.text, one.lost, one.callback] for one in state.problems],
        "blame": state.blame.value,
    }


def _state(row: Any) -> ScraperState:
    kept = row.state
    return ScraperState(
        **{name: kept[name] for name in _PLAIN if name in kept},
        page_id=row.page_id,
        broken_since=row.broken_since,
        checked_at=datetime.fromisoformat(kept["checked_at"]),
        summary=read_summary(kept["summary"]),
        expectation=read_run_expectation(kept["expectation"]),
        lesson=read_run_expectation(kept["lesson"]) if kept.get("lesson") else None,
        problems=[ItemProblem(field, Symptom(symptom), *rest) for field, symptom, *rest in kept["problems"]],
        blame=Blame(kept["blame"]),
    )
