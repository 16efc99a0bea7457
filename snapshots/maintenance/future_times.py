"""Finds and corrects the stored times that are later than they can be."""

from datetime import datetime

from sqlalchemy import ColumnElement, Connection, exists, func, or_, select, update

from snapshots.db.schema import captures, incidents, outbox, pages
from snapshots.tables.incidents import UNRESOLVED
from snapshots.tables.incidents import State as IncidentState
from snapshots.tables.outbox import State
from snapshots.tables.pages import IS_FETCHED, OWN_SCHEDULE

_SCHEDULE = func.coalesce(OWN_SCHEDULE, "")
_UNRESOLVED, _WAITING = incidents.c.state.in_(UNRESOLVED), outbox.c.state == State.WAITING


def latest_due(db: Connection, now: datetime, default_rule: str, own_rule: str) -> dict[str, datetime]:
    """By the page's own schedule, which is empty for the default."""
    later = select(_SCHEDULE.label("schedule"), pages.c.due_at).where(IS_FETCHED, pages.c.due_at > now)
    last = later.where(pages.c.due_rule == default_rule).order_by(pages.c.due_at.desc()).limit(1)
    own = later.where(pages.c.due_rule == own_rule).subquery()
    by_own = select(own.c.schedule, func.max(own.c.due_at)).group_by(own.c.schedule)
    return dict([*db.execute(last), *db.execute(by_own)])


def make_due(db: Connection, schedule: str, limit: datetime, now: datetime) -> int:
    parked = update(pages).where(IS_FETCHED, pages.c.due_at > limit, _SCHEDULE.is_not_distinct_from(schedule))
    return db.execute(parked.values(due_at=now)).rowcount


def has_any(db: Connection, limit: datetime) -> bool:
    noticed = select(incidents.c.id).where(_UNRESOLVED, or_(*_too_late(limit).values()))
    queued = select(outbox.c.id).where(_WAITING, outbox.c.created_at > limit)
    return any(db.scalar(query.limit(1)) for query in (noticed, queued))


def _too_late(limit: datetime) -> dict[str, ColumnElement[bool]]:
    """It may be the present clock that is wrong, so an open incident keeps its dates while its page's captures do."""
    later = exists().where(captures.c.page_id == incidents.c.page_id, captures.c.captured_at > limit)
    may_move = (incidents.c.state == IncidentState.PENDING) | ~later
    dates = {name: (incidents.c[name] > limit) & may_move for name in ("noticed_at", "opened_at")}
    return dates | {"alerted_at": incidents.c.alerted_at > limit}


def bring_back(db: Connection, limit: datetime, now: datetime) -> None:
    """Confirmations, reminders and retries are counted from these."""
    for name, is_too_late in _too_late(limit).items():
        db.execute(update(incidents).where(_UNRESOLVED, is_too_late).values({name: now.replace(microsecond=0)}))
    db.execute(update(outbox).where(_WAITING, outbox.c.created_at > limit).values(created_at=now, due_at=now))


def redate_captures(db: Connection, page_id: int, now: datetime) -> None:
    own = captures.c.page_id == page_id, captures.c.captured_at > now, captures.c.source != "imported"
    db.execute(update(captures).where(*own).values(captured_at=now.replace(microsecond=0)))
