"""The wrappers that are registered, and how each of their fields stands on each page."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from analysis.selector_files.field_checks import FieldState, States
from snapshots.db.codec import from_json, to_json
from snapshots.db.prepared_statements import Prepared, rows_by, upsert
from snapshots.db.schema import field_states, pages, wrappers

_ALL = Prepared(select(wrappers).order_by(wrappers.c.name))
_OF_PAGE = field_states.c.page_id == bindparam("page")
_IS_BROKEN = field_states.c.broken_since.is_not(None)
_ANY_STATE = Prepared(select(field_states.c.field).where(_OF_PAGE).limit(1))
_BREAKS = Prepared(
    select(field_states.c.wrapper, field_states.c.field, field_states.c.broken_since).where(_OF_PAGE, _IS_BROKEN)
)
_FORGET_STATES, _ADD_STATE = Prepared(delete(field_states).where(_OF_PAGE)), Prepared(insert(field_states))


class BrokenField(NamedTuple):
    path: str
    page_id: int
    page_name: str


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
    rows = rows_by(db, field_states, "page_id", page_id)
    return {(row.wrapper, row.field): from_json(FieldState, row.state) for row in rows}


def has_states(db: Connection, page_id: int) -> bool:
    return _ANY_STATE.first(db, page=page_id) is not None


def broken_on(db: Connection, page_id: int) -> set[tuple[str, str]]:
    """Return the wrapper and the path of each field that a check of the page has found broken."""
    return {(row.wrapper, row.field) for row in _BREAKS.rows(db, page=page_id)}


def broken_fields(db: Connection, name: str) -> list[BrokenField]:
    """Return where a wrapper is broken, the oldest break first. Removed pages are left out."""
    query = select(field_states.c.field, pages.c.id, pages.c.name).select_from(field_states.join(pages))
    query = query.where(field_states.c.wrapper == name, _IS_BROKEN, pages.c.state != "removed")
    return [BrokenField(*row) for row in db.execute(query.order_by(field_states.c.broken_since, pages.c.id))]


def save_states(db: Connection, page_id: int, states: States, broken_at: datetime | None = None) -> None:
    """Replace the page's states. With no `broken_at`, as for an imported capture, a new problem is no break."""
    since = {(row.wrapper, row.field): row.broken_since for row in _BREAKS.rows(db, page=page_id)}
    _FORGET_STATES.change(db, page=page_id)
    for (name, path), state in states.items():
        broken_since = since.get((name, path), broken_at) if state.problem else None
        _ADD_STATE.change(
            db, page_id=page_id, wrapper=name, field=path, state=to_json(state), broken_since=broken_since
        )


def save_mended(db: Connection, page_id: int, key: tuple[str, str], state: FieldState) -> None:
    own = field_states.c.page_id == page_id, field_states.c.wrapper == key[0], field_states.c.field == key[1]
    db.execute(update(field_states).where(*own).values(state=to_json(state), broken_since=None))
