"""How each wrapper stands, for each part of its work: a page or a URL that it is given, or else all of it."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, bindparam, delete, select

from analysis.base.codec import from_json, to_json
from analysis.items.scraper_state import ScraperState
from snapshots.db.prepared_statements import Prepared, rows_by, upsert
from snapshots.db.schema import scraper_states

_IS_OWN = scraper_states.c.scraper == bindparam("name")
_IS_TROUBLED = scraper_states.c.troubled_with.is_not(None)
_OF_PART = Prepared(select(scraper_states).where(_IS_OWN, scraper_states.c.part == bindparam("key")))
_PARTS = Prepared(select(scraper_states.c.part).where(_IS_OWN))
_TROUBLED_PARTS = Prepared(select(scraper_states).where(_IS_OWN, _IS_TROUBLED))
_TROUBLED = Prepared(select(scraper_states.c.scraper, scraper_states.c.troubled_with).where(_IS_TROUBLED).distinct())


def of_page(db: Connection, page_id: int) -> dict[str, ScraperState]:
    """Return the states that show on that page, by the wrapper's name."""
    return {row.scraper: _state(row) for row in rows_by(db, scraper_states, "page_id", page_id)}


def of_scraper(db: Connection, scraper: str) -> dict[str, ScraperState]:
    """Return them by their part. Some may be of pages that it is no longer given."""
    return {row.part: _state(row) for row in rows_by(db, scraper_states, "scraper", scraper)}


def of_part(db: Connection, scraper: str, part: str) -> ScraperState | None:
    row = _OF_PART.first(db, name=scraper, key=part)
    return _state(row) if row else None


def parts_of(db: Connection, scraper: str) -> set[str]:
    """Return the parts that have a state."""
    return {row.part for row in _PARTS.rows(db, name=scraper)}


def troubled_parts(db: Connection, scraper: str) -> dict[str, ScraperState]:
    """Return the states of the parts that are broken or could not be run."""
    return {row.part: _state(row) for row in _TROUBLED_PARTS.rows(db, name=scraper)}


def troubled(db: Connection) -> dict[str, set[str]]:
    """Return the wrappers that are broken or could not be run, each with the versions of its source that were tried."""
    versions = defaultdict(set)
    for row in _TROUBLED.rows(db):
        versions[row.scraper].add(row.troubled_with)
    return versions


def save(db: Connection, scraper: str, part: str, state: ScraperState) -> None:
    row = {"scraper": scraper, "part": part, "page_id": state.page_id, "broken_since": state.broken_since}
    troubled_with = state.summary.source_digest if state.is_broken or state.fault else None
    upsert(db, scraper_states, row | {"troubled_with": troubled_with, "state": to_json(state, defaults=False)})


def remove(db: Connection, scraper: str, part: str) -> None:
    db.execute(delete(scraper_states).where(scraper_states.c.scraper == scraper, scraper_states.c.part == part))


def _state(row: Any) -> ScraperState:
    """Build the state. Its columns count before its JSON, as a purged page and an upgrade change only those."""
    return replace(from_json(ScraperState, row.state), page_id=row.page_id, broken_since=row.broken_since)
