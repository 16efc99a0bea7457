"""A page's health, which its unresolved incidents decide. Its latest verdict can hide them."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, Subquery, case, func, literal, or_, select, union_all

from snapshots.db.schema import incidents, marks, pages, scraper_pages, scraper_states, scrapers
from snapshots.tables.incidents import CHANGE, OUTAGE, UNRESOLVED, WRAPPER

# The mark with this prefix lists the pages of a server that hangs. The outage of the first stands for them all.
HANGING = "hanging:"
_MOST_COVERED = 10_000


class Health(StrEnum):
    """The first that holds."""

    BROKEN = "broken"
    FAILING = "failing"
    CHANGED = "changed"
    OK = "ok"


_RANKS = {WRAPPER: 0, OUTAGE: 1, CHANGE: 2}
BY_RANK = tuple(Health)


def troubled(db: Connection, at: datetime | None = None) -> Subquery:
    """Return the `page_id` of each page that is not ok, now or at that moment, with the `rank` of its health."""
    unresolved: ColumnElement[bool] = incidents.c.state.in_(UNRESOLVED)
    if at:
        unresolved = (incidents.c.noticed_at <= at) & or_(unresolved, incidents.c.closed_at > at)
    own = select(incidents.c.page_id, case(_RANKS, value=incidents.c.kind).label("rank"))
    # A wrapper has one incident for all its broken pages.
    broken_since = scraper_states.c.broken_since
    is_broken = broken_since <= at if at else broken_since.is_not(None)
    of_links = select(scraper_pages.c.page_id, literal(_RANKS[WRAPPER])).select_from(
        scraper_pages.join(scrapers)
        .join(scraper_states, scraper_states.c.scraper == scrapers.c.name)
        .join(incidents, incidents.c.id == scrapers.c.incident_id)
    )
    of_scrapers = select(scraper_states.c.page_id, literal(_RANKS[WRAPPER])).select_from(
        scraper_states.join(scrapers).join(incidents, incidents.c.id == scrapers.c.incident_id)
    )
    every = union_all(
        own.where(unresolved, incidents.c.kind.in_(_RANKS)),
        of_scrapers.where(unresolved, is_broken, scraper_states.c.page_id.is_not(None)),
        of_links.where(unresolved, is_broken, scraper_pages.c.is_broken),
        select(pages.c.id, literal(_RANKS[OUTAGE])).where(pages.c.id.in_(_covered(db, unresolved))),
    ).subquery()
    return select(every.c.page_id, func.min(every.c.rank).label("rank")).group_by(every.c.page_id).subquery()


def health_by_page(db: Connection, at: datetime | None = None) -> dict[int, Health]:
    """Return the health of each page that is not ok."""
    return {page_id: BY_RANK[rank] for page_id, rank in db.execute(select(troubled(db, at)))}


def _covered(db: Connection, unresolved: ColumnElement[bool]) -> list[int]:
    covered: list[int] = []
    for note in db.scalars(select(marks.c.note).where(marks.c.name.startswith(HANGING), marks.c.note.contains(" "))):
        first, *others = map(int, note.split())
        is_out = select(incidents.c.id).where(incidents.c.page_id == first, incidents.c.kind == OUTAGE, unresolved)
        covered += others if db.scalar(is_out.limit(1)) else []
    return covered[:_MOST_COVERED]
