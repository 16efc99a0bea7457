"""Finds the records that revisits and redirects point to. The index is on disk, so a crawl of any size fits."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from datetime import datetime
from urllib.parse import urljoin

from snapshots.archives.warc_reader import Record

# A crawler may queue a redirect's target for later, but tomorrow's copy belongs to tomorrow's crawl.
_REDIRECT_SECONDS = 12 * 3600
_MOST_HOPS = 20
_SCHEMA = """
    CREATE TABLE records (url, page, at, record_id, digest, has_body, redirects, reached DEFAULT 0, record);
    CREATE INDEX by_url ON records (url, at);
    CREATE INDEX by_id ON records (record_id);
    CREATE INDEX by_digest ON records (digest, has_body);
"""


class WarcIndex:
    def __init__(self, spell: Callable[[str], str | None]) -> None:
        """`spell` gives a URL's one spelling, or None if it cannot be a page's."""
        self._spell = spell
        self._db = sqlite3.connect("")  # A temporary file, which SQLite deletes.
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def fill(self, records: Iterable[Record]) -> None:
        self._db.executemany(
            "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, 0, ?)",
            (
                (url, r.page, r.at.timestamp(), r.record_id, r.digest, _has_body(r), bool(r.location), _dumped(r))
                for r in records
                if (url := self._spell(r.uri))
            ),
        )
        for row, text in self._db.execute("SELECT rowid, record FROM records WHERE redirects"):
            if target := self._target(row, _loaded(text)):
                self._db.execute("UPDATE records SET reached = 1 WHERE rowid = ?", (target[0],))

    def count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM (SELECT DISTINCT url, page FROM records)").fetchone()[0])

    def subjects(self) -> Iterator[tuple[str, str | None, bool]]:
        """Each URL, its page's name if the file gives one, and whether it was only ever reached by a redirect."""
        return self._db.execute("SELECT url, page, min(reached) FROM records GROUP BY url, page ORDER BY url, page")

    def has(self, url: str) -> bool:
        return self._first("url = ?", url) is not None

    def answers(self, url: str, page: str | None) -> Iterator[tuple[datetime, Record]]:
        """Oldest first: when the URL was asked for, and where its redirects ended."""
        query = "SELECT rowid, record FROM records WHERE url = ? AND page IS ? ORDER BY at, rowid"
        for row, text in self._db.execute(query, (url, page)):
            record = first = _loaded(text)
            for _ in range(_MOST_HOPS):
                if not (target := self._target(row, record)):
                    break
                row, record = target
            yield first.at, record

    def original(self, record: Record) -> Record | None:
        """The record that holds this one's body."""
        if not record.is_revisit:
            return record
        if found := self._first("record_id = ? AND has_body", record.refers_to):
            return found[1]
        if not record.not_modified:
            found = self._first("digest = ? AND has_body = 1", record.digest)
            if found or not record.refers_to_date:
                return found[1] if found else None
        url = self._spell(record.refers_to_uri or record.uri)
        if record.refers_to_date:
            found = self._first("url = ? AND at = ? AND has_body", url, record.refers_to_date.timestamp())
            return found[1] if found else None
        query = "SELECT record FROM records WHERE url = ? AND at <= ? ORDER BY at DESC, rowid DESC"
        earlier = (_loaded(text) for (text,) in self._db.execute(query, (url, record.at.timestamp())))
        last = next((other for other in earlier if other.status == 200 and not other.not_modified), None)
        return self.original(last) if last and not record.refers_to else None

    def _target(self, row: int, record: Record) -> tuple[int, Record] | None:
        try:
            url = self._spell(urljoin(record.uri, record.location)) if record.location else None
        except ValueError:
            return None
        if url is None:
            return None
        # The nearest in time; within one second, the next in the file.
        return self._first(
            "url = ?1 AND rowid != ?2 AND at BETWEEN ?3 - ?4 AND ?3 + ?4 "
            "ORDER BY at < ?3, abs(at - ?3), rowid < ?2, abs(rowid - ?2)",
            *(url, row, record.at.timestamp(), _REDIRECT_SECONDS),
        )

    def _first(self, condition: str, *values: object) -> tuple[int, Record] | None:
        found = self._db.execute(f"SELECT rowid, record FROM records WHERE {condition} LIMIT 1", values).fetchone()
        return (found[0], _loaded(found[1])) if found else None


def _has_body(record: Record) -> bool:
    return not record.is_revisit and record.kind != "metadata"


def _dumped(record: Record) -> str:
    return json.dumps(asdict(record), default=datetime.isoformat)


def _loaded(text: str) -> Record:
    values = json.loads(text)
    times = {name: datetime.fromisoformat(values[name]) for name in ("at", "refers_to_date") if values[name]}
    return Record(**values | times)
