"""Recovers a store: its damaged bodies from another store, and its damaged file by making that anew."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from sqlalchemy import Connection, Select, Table, delete, insert, select, text

from analysis.base.errors import DomdriftError
from snapshots.db import schema
from snapshots.db.store import Store, StoreError
from snapshots.maintenance import integrity
from snapshots.tables import bodies
from snapshots.tables.bodies import DamagedBodyError

_ROWS_PER_INSERT = 500
_DERIVED = (schema.assessments, schema.page_states, schema.packed_trees, schema.page_texts, schema.page_sketches)
_DISPENSABLE = (*_DERIVED, schema.stylesheets, schema.capture_stylesheets, schema.stylesheet_backlog)
_DIGESTS = select(schema.bodies.c.id, schema.bodies.c.sha256)


def recover_bodies(store: Store, backup: Store) -> None:
    """Bases come first, as recovering one also recovers the newer deltas on it, which the backup does not hold."""
    for body_id, digest in _digests(store):
        if integrity.body_damage(store, body_id) and (body := _sound_body(backup, digest)) is not None:
            with store.write() as db:
                bodies.make_full(db, body_id, body)
                _forget_users(db, body_id)


def rebuild(damaged: Store, empty: Store) -> None:
    """SQLite cannot rewrite a row on a corrupt page. An unreadable body leaves its digest, to be recovered by."""
    with empty.write() as db:
        db.execute(text("PRAGMA defer_foreign_keys = ON"))
        for table in schema.metadata.sorted_tables:
            if table is schema.bodies:
                _copy_bodies(damaged, db)
            else:
                _copy_table(damaged, db, table)
        db.execute(delete(schema.page_states).where(schema.page_states.c.page_id.in_(_with_unassessed())))
        # The ids of deleted rows must not be given out again.
        for row in integrity.rows_or_none(damaged, text("SELECT name, seq FROM sqlite_sequence")) or ():
            db.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), row._asdict())
            db.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :seq)"), row._asdict())


def _with_unassessed() -> Select[Any]:
    joined = select(schema.captures.c.page_id).outerjoin(schema.assessments)
    return joined.where(schema.assessments.c.capture_id.is_(None))


def _copy_table(damaged: Store, db: Connection, table: Table) -> None:
    try:
        for rows in _batches(damaged, table):
            db.execute(insert(table), rows)
    except (StoreError, ValueError, TypeError, OverflowError):
        if table not in _DISPENSABLE:
            raise _beyond_recovery(table) from None


def _batches(damaged: Store, table: Table) -> Iterator[list[dict[str, Any]]]:
    with damaged.read() as db:
        for rows in db.execute(select(table)).partitions(_ROWS_PER_INSERT):
            yield [row._asdict() for row in rows]


def _copy_bodies(damaged: Store, db: Connection) -> None:
    for body_id, digest in _digests(damaged):
        found = integrity.rows_or_none(damaged, select(schema.bodies).where(schema.bodies.c.id == body_id))
        row = found[0]._asdict() if found else {"id": body_id, "size": 0, "frame": b""}
        db.execute(insert(schema.bodies), row | {"sha256": digest})


def _digests(store: Store) -> list[tuple[int, bytes]]:
    # The first order reads the index of digests, and the second the table.
    for order in (schema.bodies.c.sha256, schema.bodies.c.id):
        if (rows := integrity.rows_or_none(store, _DIGESTS.order_by(order))) is not None:
            return sorted((row.id, row.sha256) for row in rows)
    raise _beyond_recovery(schema.bodies)


def _sound_body(backup: Store, digest: bytes) -> bytes | None:
    try:
        with backup.read() as db:
            body_id = bodies.with_digest(db, digest)
            body = None if body_id is None else bodies.read(db, body_id)
    except (StoreError, DamagedBodyError):
        return None
    return body if body is not None and sha256(body).digest() == digest else None


def _forget_users(db: Connection, body_id: int) -> None:
    reached = [body_id]
    for base_id in reached:
        reached += set(bodies.dependants(db, base_id)) - set(reached)
    users = select(schema.captures.c.page_id).where(schema.captures.c.body_id.in_(reached))
    db.execute(delete(schema.page_states).where(schema.page_states.c.page_id.in_(users)))


def _beyond_recovery(table: Table) -> DomdriftError:
    return DomdriftError(
        f"The table {table.name} is damaged, which --mend cannot put right; nothing was changed. "
        "Restore the whole backup, without --mend."
    )
