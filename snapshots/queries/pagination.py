"""Pages and incidents a screenful at a time, and their counts. No query here loads the whole list."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, bindparam, case, func, select

from snapshots.db.schema import assessments, captures, incidents, page_tags, pages
from snapshots.tables.incidents import UNRESOLVED, Incident, State, with_id
from snapshots.tables.series import SeriesRow

UNCHECKED = "unchecked"

_own = captures.alias()
_NEWEST = select(_own.c.id).where(_own.c.page_id == pages.c.id).order_by(_own.c.captured_at.desc(), _own.c.id.desc())
_JUDGED = pages.outerjoin(assessments, assessments.c.capture_id == _NEWEST.limit(1).correlate(pages).scalar_subquery())
_WATCHED = pages.c.state != "removed"
_RECENT = (
    select(captures.c.captured_at, assessments.c.verdict, assessments.c.reason, assessments.c.structure_nodes)
    .select_from(captures.outerjoin(assessments))
    .where(captures.c.page_id == bindparam("page"))
    .order_by(captures.c.captured_at.desc(), captures.c.id.desc())
    .limit(bindparam("most"))
)


@dataclass(frozen=True)
class PageFilter:
    text: str = ""  # Part of the name or the URL.
    verdict: str = ""  # The latest, or UNCHECKED.
    tag: str = ""
    state: str = ""  # By default, any but removed.


def page_ids(db: Connection, wanted: PageFilter, offset: int, limit: int) -> tuple[list[int], int]:
    """Those in the range, in the order of their names, and how many there are in all."""
    query = select(pages.c.id).where(pages.c.state == wanted.state if wanted.state else _WATCHED)
    if text := wanted.text:
        query = query.where(
            pages.c.name.icontains(text, autoescape=True) | pages.c.url.icontains(text, autoescape=True)
        )
    if wanted.tag:
        query = query.where(pages.c.id.in_(select(page_tags.c.page_id).where(page_tags.c.tag == wanted.tag)))
    if wanted.verdict:
        query = query.select_from(_JUDGED).where(func.coalesce(assessments.c.verdict, UNCHECKED) == wanted.verdict)
    return list(db.scalars(query.order_by(pages.c.name).offset(offset).limit(limit))), _count(db, query)


def recent_rows(db: Connection, page_id: int, most: int) -> list[SeriesRow]:
    """The time, verdict, reason and size of the newest captures, oldest first."""
    return [row._asdict() for row in db.execute(_RECENT, {"page": page_id, "most": most})][::-1]


def count_verdicts(db: Connection) -> dict[str, int]:
    """The pages that are not removed, by their latest verdict."""
    query = select(assessments.c.verdict, func.count()).select_from(_JUDGED).where(_WATCHED)
    return {verdict or UNCHECKED: number for verdict, number in db.execute(query.group_by(assessments.c.verdict))}


def count_states(db: Connection) -> dict[str, int]:
    return {row[0]: row[1] for row in db.execute(select(pages.c.state, func.count()).group_by(pages.c.state))}


def commonest_tags(db: Connection, most: int) -> list[str]:
    query = select(page_tags.c.tag).group_by(page_tags.c.tag).order_by(func.count().desc(), page_tags.c.tag)
    return sorted(db.scalars(query.limit(most)))


def incidents_in(
    db: Connection, states: Collection[State], offset: int, limit: int, page_id: int | None = None
) -> tuple[list[Incident], int]:
    """The unresolved first, the most urgent of them at the top, and then the newest; and how many there are in all."""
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


def _incidents(db: Connection, ids: Iterable[int]) -> list[Incident]:
    return [incident for incident_id in ids if (incident := with_id(db, incident_id))]


def _count(db: Connection, query: Select[Any]) -> int:
    return db.scalar(select(func.count()).select_from(query.subquery())) or 0
