"""How each scraper stands on each of its pages."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, select

from analysis.base.times import format_time
from analysis.items.item_checks import ItemProblem, Symptom
from analysis.items.scraper_state import Blame, ScraperState
from snapshots.db.prepared_statements import rows_by, upsert
from snapshots.db.schema import scraper_states
from snapshots.tables.item_expectations import read_expectation, stored_expectation
from snapshots.tables.scraper_runs import read_summary, read_trail, stored_summary, stored_trail


def of_page(db: Connection, page_id: int) -> dict[str, ScraperState]:
    """By the scraper's name."""
    return {row.scraper: _state(row) for row in rows_by(db, scraper_states, "page_id", page_id)}


def of_scraper(db: Connection, scraper: str) -> dict[int, ScraperState]:
    """By the page's id. Some may be of pages that it no longer reads."""
    return {row.page_id: _state(row) for row in rows_by(db, scraper_states, "scraper", scraper)}


def broken(db: Connection) -> list[tuple[str, int, datetime]]:
    """Each scraper with a page on which it is broken, and the time of the capture that first showed it."""
    columns = scraper_states.c.scraper, scraper_states.c.page_id, scraper_states.c.broken_since
    return list(db.execute(select(*columns).where(columns[2].is_not(None)).order_by(*columns)))


def pages_read(db: Connection) -> list[tuple[str, int]]:
    """Each scraper's name, with the id of each page that it was checked on."""
    return list(db.execute(select(scraper_states.c.scraper, scraper_states.c.page_id)))


def save(db: Connection, scraper: str, page_id: int, state: ScraperState) -> None:
    row = {"page_id": page_id, "scraper": scraper, "broken_since": state.broken_since, "state": _stored_state(state)}
    upsert(db, scraper_states, row)


def remove(db: Connection, scraper: str, page_id: int) -> None:
    db.execute(delete(scraper_states).where(scraper_states.c.scraper == scraper, scraper_states.c.page_id == page_id))


def _stored_state(state: ScraperState) -> dict[str, Any]:
    """The JSON in `scraper_states.state`. A key that is added must be read with a default, for older rows."""
    return {
        "checked": stored_trail(state.checked),
        "checked_at": format_time(state.checked_at),
        "summary": stored_summary(state.summary),
        "items": state.items,
        "expectation": stored_expectation(state.expectation),
        "worked": stored_trail(state.worked),
        "worked_digest": state.worked_digest,
        "worked_items": state.worked_items,
        "problems": [[one.field, one.symptom.value, one.text, one.lost] for one in state.problems],
        "blame": state.blame.value,
        "excused": state.excused,
    }


def _state(row: Any) -> ScraperState:
    kept = row.state
    return ScraperState(
        checked=read_trail(kept["checked"]),
        checked_at=datetime.fromisoformat(kept["checked_at"]),
        summary=read_summary(kept["summary"]),
        items=kept["items"],
        expectation=read_expectation(kept["expectation"]),
        worked=read_trail(kept["worked"]),
        worked_digest=kept["worked_digest"],
        worked_items=kept["worked_items"],
        problems=[ItemProblem(field, Symptom(symptom), text, lost) for field, symptom, text, lost in kept["problems"]],
        blame=Blame(kept["blame"]),
        broken_since=row.broken_since,
        excused=kept["excused"],
    )
