"""The wrappers that are registered, and how each of their fields stands on each page."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, delete, insert, select

from analysis.wrappers.expectations import Expectation
from analysis.wrappers.field_checks import FieldState, States
from analysis.wrappers.field_repair import Mend
from snapshots.db.prepared_statements import Prepared, rows_by, upsert
from snapshots.db.schema import field_states, wrappers

_ALL = Prepared(select(wrappers).order_by(wrappers.c.name))


@dataclass(frozen=True)
class Registration:
    name: str
    path: str
    text: str  # The file as it last was when it could be read, which stands in while it cannot.


def registered(db: Connection) -> list[Registration]:
    return [Registration(**row._asdict()) for row in _ALL.rows(db)]


def register(db: Connection, registration: Registration) -> None:
    upsert(db, wrappers, asdict(registration))


def unregister(db: Connection, name: str) -> None:
    db.execute(delete(wrappers).where(wrappers.c.name == name))
    db.execute(delete(field_states).where(field_states.c.wrapper == name))


def states_of(db: Connection, page_id: int) -> States:
    states = {}
    for row in rows_by(db, field_states, "page_id", page_id):
        parts = {
            "expectation": Expectation(**row.state["expectation"]),
            "mend": row.state["mend"] and Mend(**row.state["mend"]),
        }
        states[row.wrapper, row.field] = FieldState(**row.state | parts)
    return states


def save_states(db: Connection, page_id: int, states: States) -> None:
    db.execute(delete(field_states).where(field_states.c.page_id == page_id))
    rows = [
        {"page_id": page_id, "wrapper": name, "field": path, "state": asdict(state)}
        for (name, path), state in states.items()
    ]
    if rows:
        db.execute(insert(field_states), rows)
