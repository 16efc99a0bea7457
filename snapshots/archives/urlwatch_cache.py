"""The databases of urlwatch (cache.db) and webchanges (snapshots.db), which are only ever read."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgpack

from analysis.base.errors import InputError

# By table: the column that names the job, and what is read. A row with tries repeats the last good one after a failure.
_LAYOUTS = {
    "CacheEntry": ("guid", "data", "NOT coalesce(tries, 0)"),
    "webchanges": ("uuid", "msgpack_data", "1"),
}


def is_database(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(16) == b"SQLite format 3\0"


def job_keys(file: Path) -> set[str]:
    """Each is the SHA-1 of a job's URL."""
    with _opened(file) as (db, table):
        return {str(key) for (key,) in db.execute(f"SELECT DISTINCT {_LAYOUTS[table][0]} FROM {table}")}


def snapshots_of(file: Path, key: str, max_body: int) -> Iterator[tuple[object, bytes | None]]:
    """Oldest first: seconds since 1970, and what the job's filters gave, in UTF-8; None if that cannot be read."""
    with _opened(file) as (db, table):
        job, data, succeeded = _LAYOUTS[table]
        # Only the keys are sorted, so that the bodies come one at a time.
        order = f"SELECT rowid, timestamp FROM {table} WHERE {job} = ? AND {succeeded} ORDER BY timestamp"
        one = f"SELECT CAST({data} AS BLOB) FROM {table} WHERE rowid = ? AND length(CAST({data} AS BLOB)) <= ?"
        for row, seconds in db.execute(order, (key,)):
            (body,) = db.execute(one, (row, max_body)).fetchone() or (None,)
            if table == "webchanges" and body:
                body, failed = _unpacked(body)
                if failed:
                    continue
            yield seconds, body


def _unpacked(packed: bytes) -> tuple[bytes | None, bool]:
    try:
        entry = msgpack.unpackb(packed, raw=True)
        return entry[b"d"] if isinstance(entry[b"d"], bytes) else None, bool(entry.get(b"t"))
    except (ValueError, TypeError, KeyError, msgpack.UnpackException):
        return None, False


@contextmanager
def _opened(file: Path) -> Iterator[tuple[sqlite3.Connection, str]]:
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as db:
            db.execute("PRAGMA trusted_schema = OFF")
            tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
            if not (table := next((name for name in _LAYOUTS if name in tables), None)):
                raise InputError(f"{file} is not a database of urlwatch or webchanges. Give cache.db or snapshots.db.")
            yield db, table
    except sqlite3.Error as error:
        raise InputError(f"{file} cannot be read: {error}. Stop the other monitor, and copy the file again.") from None
