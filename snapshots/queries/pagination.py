"""Pages and incidents a screenful at a time, and their counts. No query here loads the whole list."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, case, func, select

from snapshots.db.schema import assessments, captures, incidents, page_tags, pages
from snapshots.queries.page_health import BY_RANK, Health, troubled
from snapshots.tables.incidents import UNRESOLVED, Incident, State, with_id
from snapshots.tables.pages import IS_OF_PRESENT_URL
from snapshots.tables.series import SeriesRow

UNCHECKED = "unchecked"

_MOST_WORDS = 50
_MOST_NAMED_IDS = 2_000
_WATCHED = pages.c.state.in_(("active", "paused"))
_RECENT = (
    select(captures.c.captured_at, assessments.c.verdict, assessments.c.reason, assessments.c.structure_nodes)
    .select_from(captures.join(pages).outerjoin(assessments))
    .where(captures.c.page_id == bindparam("page"), IS_OF_PRESENT_URL)
    .order_by(captures.c.captured_at.desc(), captures.c.id.desc())
    .limit(bindparam("most"))
)


@dataclass(frozen=True)
class PageFilter:
    text: str = ""  # Each of its words is part of the name or the URL.
    verdict: str = ""  # The latest, or UNCHECKED.
    tag: str = ""
    state: str = ""  # By default, any but removed.
    health: str = ""
    ids: tuple[int, ...] | None = None  # If given, only these pages.


def narrowed(db: Connection, wanted: PageFilter) -> PageFilter:
    """Return the filter with the ids of the pages that have its text in place of the text, if they are few.

    No index serves a search for a part of a name, so each query with the text would read every page.
    """
    if not wanted.text:
        return wanted
    query = _matching(db, PageFilter(wanted.text, state=wanted.state), pages.c.id)
    ids = tuple(db.scalars(query.limit(_MOST_NAMED_IDS + 1)))
    return wanted if len(ids) > _MOST_NAMED_IDS else replace(wanted, text="", ids=ids)


def page_ids(db: Connection, wanted: PageFilter, offset: int, limit: int) -> tuple[list[int], int]:
    """Return those in the range, in the order of their names, and how many there are in all."""
    query = _matching(db, wanted, pages.c.id)
    return list(db.scalars(query.order_by(pages.c.name).offset(offset).limit(limit))), _count(db, query)


def all_page_ids(db: Connection, wanted: PageFilter) -> list[int]:
    return list(db.scalars(_matching(db, wanted, pages.c.id).order_by(pages.c.name)))


def recent_rows(db: Connection, page_id: int, most: int) -> list[SeriesRow]:
    """Return the time, verdict, reason and size of the newest captures, oldest first."""
    return [row._asdict() for row in db.execute(_RECENT, {"page": page_id, "most": most})][::-1]


def count_verdicts(db: Connection, wanted: PageFilter) -> dict[str, int]:
    """Return how many pages each verdict would give, with the rest of the filter."""
    query = _matching(db, replace(wanted, verdict=""), pages.c.verdict, func.count()).group_by(pages.c.verdict)
    return {verdict or UNCHECKED: number for verdict, number in db.execute(query)}


def count_health(db: Connection, wanted: PageFilter) -> dict[Health, int]:
    """Return how many pages each health would give, with the rest of the filter."""
    others, ranks = replace(wanted, health=""), troubled(db)
    query = _matching(db, others, ranks.c.rank, func.count()).join(ranks, ranks.c.page_id == pages.c.id)
    counts = dict.fromkeys(Health, 0) | {BY_RANK[rank]: n for rank, n in db.execute(query.group_by(ranks.c.rank))}
    return counts | {Health.OK: _count(db, _matching(db, others, pages.c.id)) - sum(counts.values())}


def count_states(db: Connection) -> dict[str, int]:
    return {row[0]: row[1] for row in db.execute(select(pages.c.state, func.count()).group_by(pages.c.state))}


def tags_by_use(db: Connection, text: str, offset: int, limit: int) -> tuple[list[tuple[str, int]], int]:
    """Return the tags in the range with their numbers of watched pages, the commonest first; and how many there are."""
    removed = select(pages.c.id).where(pages.c.state == "removed")
    query = select(page_tags.c.tag, func.count()).where(page_tags.c.page_id.not_in(removed)).group_by(page_tags.c.tag)
    query = query.where(*(_contains(page_tags.c.tag, word) for word in _words(text)))
    rows = db.execute(query.order_by(func.count().desc(), page_tags.c.tag).offset(offset).limit(limit)).all()
    return list(rows), offset + len(rows) if 0 < len(rows) < limit else _count(db, query)


def incidents_in(
    db: Connection, states: Collection[State], offset: int, limit: int, page_id: int | None = None
) -> tuple[list[Incident], int]:
    """Return those in the range, the most urgent unresolved ones first and then the newest; and how many there are."""
    query = select(incidents.c.id).where(incidents.c.state.in_(states))
    if page_id is not None:
        query = query.where(incidents.c.page_id == page_id)
    turn = case(
        {State.OPEN.value: 0, State.PENDING.value: 1, State.ACKNOWLEDGED.value: 2}, value=incidents.c.state, else_=3
    )
    severity = case((incidents.c.state.in_(UNRESOLVED), incidents.c.evidence["severity"].as_integer()), else_=0)
    ordered = query.order_by(turn, severity.desc(), incidents.c.id.desc())
    return _incidents(db, db.scalars(ordered.offset(offset).limit(limit)).all()), _count(db, query)


def last_opened(db: Connection, most: int) -> list[Incident]:
    opened: ColumnElement[bool] = incidents.c.opened_at.is_not(None)
    query = select(incidents.c.id).where(opened).order_by(incidents.c.opened_at.desc(), incidents.c.id.desc())
    return _incidents(db, db.scalars(query.limit(most)).all())


def _matching(db: Connection, wanted: PageFilter, *columns: Any) -> Any:
    query = select(*columns).select_from(pages).where(pages.c.state == wanted.state if wanted.state else _WATCHED)
    for word in _words(wanted.text):
        query = query.where(_contains(pages.c.name, word) | _contains(pages.c.url, word))
    if wanted.ids is not None:
        query = query.where(pages.c.id.in_(wanted.ids))
    if wanted.tag:
        query = query.where(pages.c.id.in_(select(page_tags.c.page_id).where(page_tags.c.tag == wanted.tag)))
    if wanted.verdict:
        query = query.where(pages.c.verdict == (None if wanted.verdict == UNCHECKED else wanted.verdict))
    if wanted.health == Health.OK:
        query = query.where(pages.c.id.not_in(select(troubled(db).c.page_id)))
    elif wanted.health:
        ranks, rank = troubled(db), BY_RANK.index(Health(wanted.health))
        query = query.where(pages.c.id.in_(select(ranks.c.page_id).where(ranks.c.rank == rank)))
    return query


def _words(text: str) -> list[str]:
    """Split a search. Beyond a number of words the rest stays whole, as SQLite limits the depth of a condition."""
    return text.split(maxsplit=_MOST_WORDS)


def _contains(column: ColumnElement[str], text: str) -> ColumnElement[bool]:
    """Match the text in any case. SQLite's LIKE knows only that of ASCII, as does PostgreSQL's in the C locale."""
    if text.isascii():
        return column.icontains(text, autoescape=True)
    spellings = (sorted({letter, letter.lower(), letter.upper(), letter.upper().lower()}) for letter in text)
    return column.regexp_match("".join(f"(?:{'|'.join(map(re.escape, cases))})" for cases in spellings))


def _incidents(db: Connection, ids: Iterable[int]) -> list[Incident]:
    return [incident for incident_id in ids if (incident := with_id(db, incident_id))]


def _count(db: Connection, query: Any) -> int:
    return db.scalar(select(func.count()).select_from(query.subquery())) or 0
