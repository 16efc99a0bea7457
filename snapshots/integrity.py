"""Reads everything back, to find damage before it is needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select

from snapshots import bodies
from snapshots.schema import captures, pages
from snapshots.store import Store, StoreError

_CAPTURES_PER_READ = 200


@dataclass(frozen=True)
class Checked:
    page: str
    capture_id: int
    captured_at: datetime
    body_id: int | None
    damage: str | None


def check_captures(store: Store) -> Iterator[Checked]:
    """Every capture, with what is wrong with its body. Transactions are short, so a daemon can go on."""
    query = select(pages.c.name, captures.c.id, captures.c.captured_at, captures.c.body_id).join(pages)
    last = 0
    while True:
        with store.read() as db:
            batch = db.execute(
                query.where(captures.c.id > last).order_by(captures.c.id).limit(_CAPTURES_PER_READ)
            ).all()
        if not batch:
            return
        damage = {body_id: _damage(store, body_id) for body_id in {row.body_id for row in batch} - {None}}
        yield from (Checked(row.name, row.id, row.captured_at, row.body_id, damage.get(row.body_id)) for row in batch)
        last = batch[-1].id


def check_file(store: Store) -> list[str]:
    """What SQLite finds wrong with its own file. PostgreSQL looks after its own."""
    if store.file is None:
        return []
    try:
        with store.read() as db:
            return [
                line
                for line in db.scalars(select(func.pragma_quick_check().table_valued("quick_check")))
                if line != "ok"
            ]
    except StoreError as error:
        return [str(error)]


def _damage(store: Store, body_id: int) -> str | None:
    try:
        with store.read() as db:
            return bodies.damage(db, body_id)
    except StoreError:
        return "the database cannot read its row"
