"""The outbox: a row for each alert and channel, which waits until that channel has taken it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, insert, select, update

from analysis.base.codec import from_json, to_json
from snapshots.db.schema import outbox


class Event(StrEnum):
    OPENED = "opened"
    PATCHED = "patched"  # A patch was found after the incident had been told.
    REMINDER = "reminder"
    RECOVERED = "recovered"
    REPORT = "report"


class State(StrEnum):
    WAITING = "waiting"
    DELIVERED = "delivered"
    WITHDRAWN = "withdrawn"  # `error` says why.


@dataclass(frozen=True)
class Report:
    path: str
    title: str
    body: str


@dataclass(frozen=True)
class Delivery:
    alert_id: str  # The same on every channel and at every try.
    event: Event
    channel: str  # A label, never the URL.
    created_at: datetime
    due_at: datetime
    incident_id: int | None = None
    report: Report | None = None
    state: State = State.WAITING
    delivered_at: datetime | None = None
    failures: int = 0
    error: str | None = None
    id: int = 0


def add(db: Connection, deliveries: Iterable[Delivery]) -> None:
    for delivery in deliveries:
        columns = {name: value for name, value in vars(delivery).items() if name != "id"}
        db.execute(insert(outbox), columns | {"report": delivery.report and to_json(delivery.report)})


def waiting(db: Connection) -> list[Delivery]:
    """Oldest first."""
    return _select(db, outbox.c.state == State.WAITING)


def channels_due(db: Connection, by: datetime | None = None) -> set[str]:
    query = select(outbox.c.channel).distinct().where(outbox.c.state == State.WAITING)
    return set(db.scalars(query if by is None else query.where(outbox.c.due_at <= by)))


def of_incident(db: Connection, incident_id: int) -> list[Delivery]:
    return _select(db, outbox.c.incident_id == incident_id)


def of_alert(db: Connection, alert_id: str) -> list[Delivery]:
    return _select(db, outbox.c.alert_id == alert_id)


def mark_delivered(db: Connection, deliveries: Collection[Delivery], at: datetime) -> None:
    _update(db, deliveries, state=State.DELIVERED, delivered_at=at, error=None)


def postpone(db: Connection, deliveries: Collection[Delivery], until: datetime, error: str) -> None:
    _update(db, deliveries, due_at=until, error=error, failures=outbox.c.failures + 1)


def withdraw(db: Connection, deliveries: Collection[Delivery], why: str) -> None:
    _update(db, deliveries, state=State.WITHDRAWN, error=why)


def _update(db: Connection, deliveries: Collection[Delivery], **values: Any) -> None:
    for delivery in deliveries:
        db.execute(update(outbox).where(outbox.c.id == delivery.id, outbox.c.state == State.WAITING).values(values))


def _select(db: Connection, condition: ColumnElement[bool]) -> list[Delivery]:
    found = []
    for row in db.execute(select(outbox).where(condition).order_by(outbox.c.id)):
        values = row._asdict()
        values.update(
            event=Event(row.event), state=State(row.state), report=row.report and from_json(Report, row.report)
        )
        found.append(Delivery(**values))
    return found
