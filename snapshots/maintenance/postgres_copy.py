"""Copies a SQLite store into an empty PostgreSQL one."""

from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from typing import Any

from sqlalchemy import Connection, Row, Table, func, insert, select, text

from analysis.base.errors import DomdriftError, InputError
from snapshots.db import locks
from snapshots.db.schema import bodies, metadata, page_texts
from snapshots.db.store import Store

# The texts are derived, and are made again with PostgreSQL's own index when they are first needed.
_TABLES = [table for table in metadata.sorted_tables if table is not page_texts]
_ROWS_AT_ONCE = 1_000
_BODIES_AT_ONCE = 50
_LAST_IDS = text("SELECT name, seq FROM sqlite_sequence WHERE seq > 0")
_SET_LAST_ID = text("SELECT setval(pg_get_serial_sequence(:name, :column), :last)")


def count_rows(store: Store) -> int:
    with store.read() as db:
        return sum(db.scalar(select(func.count()).select_from(table)) or 0 for table in _TABLES)


def copy_store(source: Store, target: Store, advance: Callable[[int], None]) -> dict[str, int]:
    """The rows of each table. It is one transaction, committed only if every row reads back as it was."""
    with source.read() as old, target.write() as new:
        locks.take(new, "copy")
        for table in _TABLES:
            if new.execute(select(*table.primary_key).limit(1)).first():
                raise InputError(
                    f"The PostgreSQL database is in use: its table {table.name} has rows. Give a new, empty database."
                )
        counts = {table.name: _copy_table(old, new, table, advance) for table in _TABLES}
        _copy_sequences(old, new)
        for table in _TABLES:  # Or the first queries would be planned for empty tables.
            new.execute(text(f"ANALYZE {table.name}"))
        return counts


def _copy_table(old: Connection, new: Connection, table: Table, advance: Callable[[int], None]) -> int:
    count = digest = 0
    for rows in _rows(old, table):
        new.execute(insert(table), [row._asdict() for row in rows])
        count, digest = count + len(rows), digest + _digest(rows)
        advance(len(rows))
    if sum(map(_digest, _rows(new, table))) != digest:
        raise DomdriftError(
            f"The table {table.name} did not read back as it was written, so nothing was copied. "
            "Check that the database's encoding is UTF8."
        )
    return count


def _rows(db: Connection, table: Table) -> Iterator[Sequence[Row[Any]]]:
    """By key, which puts a body after its base."""
    query = select(table).order_by(*table.primary_key)
    size = _BODIES_AT_ONCE if table is bodies else _ROWS_AT_ONCE
    with db.execute(query.execution_options(yield_per=size)) as result:
        yield from result.partitions(size)


def _digest(rows: Sequence[Row[Any]]) -> int:
    """A sum, because the two databases sort text differently."""
    return sum(int.from_bytes(sha256(ascii(tuple(row)).encode()).digest()) for row in rows)


def _copy_sequences(old: Connection, new: Connection) -> None:
    """The ids of deleted rows must not be given out again."""
    given = {row.name: row.seq for row in old.execute(_LAST_IDS)}
    for table in _TABLES:
        column = table.autoincrement_column
        if column is not None and (last := given.get(table.name) or old.scalar(select(func.max(column)))):
            new.execute(_SET_LAST_ID, {"name": table.name, "column": column.name, "last": last})
