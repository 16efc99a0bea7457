"""Reads everything back, to find damage before it is needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Executable, Row, func, select, text

from snapshots.db.schema import captures, pages
from snapshots.db.store import Store, StoreError
from snapshots.tables import bodies

_CAPTURES_PER_READ = 200
# Where a table cannot be read, its index still tells which rows it had.
_INDEXED_CAPTURES = text("SELECT id, page_id, captured_at FROM captures INDEXED BY captures_by_page WHERE id > :last")
_NAMES = select(pages.c.id, pages.c.name)
_UNREADABLE = "the database cannot read its row"


@dataclass(frozen=True)
class Checked:
    page: str
    capture_id: int
    captured_at: datetime
    body_id: int | None
    damage: str | None


def check_captures(store: Store) -> Iterator[Checked]:
    """Every capture, with what is wrong with its body. Transactions are short, so a daemon can go on."""
    names, last = _names(store), 0
    following = select(captures).order_by(captures.c.id).limit(_CAPTURES_PER_READ)
    while batch := rows_or_none(store, following.where(captures.c.id > last)):
        yield from _check_batch(store, names, batch)
        last = batch[-1].id
    if batch is not None:
        return
    with store.read() as db:
        query = _INDEXED_CAPTURES.columns(captures.c.id, captures.c.page_id, captures.c.captured_at)
        remaining = sorted(db.execute(query, {"last": last}))
    for capture_id, page_id, captured_at in remaining:
        if (own := _row_of(store, capture_id)) is None:
            yield Checked(names.get(page_id, f"page {page_id}"), capture_id, captured_at, None, _UNREADABLE)
        else:
            yield from _check_batch(store, names, own)


def count_captures(store: Store) -> int | None:
    counted = rows_or_none(store, select(func.count()).select_from(captures))
    return counted[0][0] if counted else None


def damaged_captures(store: Store) -> list[Checked]:
    return [checked for checked in check_captures(store) if checked.damage]


def check_file(store: Store) -> list[str]:
    """What SQLite finds wrong with its own file. PostgreSQL looks after its own."""
    if store.file is None:
        return []
    try:
        with store.read() as db:
            return [line for line in db.scalars(text("PRAGMA integrity_check(10)")) if line != "ok"]
    except StoreError:
        return ["SQLite cannot read all of it"]


def body_damage(store: Store, body_id: int) -> str | None:
    try:
        with store.read() as db:
            return bodies.damage(db, body_id)
    except StoreError:
        if store.file is None:
            raise
        return "the database cannot read its body"


def rows_or_none(store: Store, query: Executable) -> list[Row[Any]] | None:
    """None if damage to the file is in the way."""
    try:
        with store.read() as db:
            return list(db.execute(query))
    except (StoreError, ValueError, TypeError, OverflowError):  # The last three, from a value that is garbled.
        if store.file is None:
            raise
        return None


def _check_batch(store: Store, names: dict[int, str], batch: list[Row[Any]]) -> Iterator[Checked]:
    found = {body_id: body_damage(store, body_id) for body_id in {row.body_id for row in batch} - {None}}
    for row in batch:
        damage = found.get(row.body_id)
        if not damage or _row_of(store, row.id) != []:  # Else it was pruned meanwhile.
            yield Checked(names.get(row.page_id, f"page {row.page_id}"), row.id, row.captured_at, row.body_id, damage)


def _row_of(store: Store, capture_id: int) -> list[Row[Any]] | None:
    return rows_or_none(store, select(captures).where(captures.c.id == capture_id))


def _names(store: Store) -> dict[int, str]:
    # The first order reads the index of names, and the second the table.
    rows = rows_or_none(store, _NAMES.order_by(pages.c.name)) or rows_or_none(store, _NAMES.order_by(pages.c.id))
    return {row.id: row.name for row in rows or ()}
