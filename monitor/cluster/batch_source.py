"""A worker's share of the pages: it takes batches, several at once, until none is left for it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from monitor.fetch.fetcher import Fetcher
from monitor.home import Home
from monitor.pipeline.host_queues import USUAL, Wanted
from monitor.pipeline.page_sources import DuePages
from snapshots.db.store import Connection
from snapshots.tables import batches, captures, pages
from snapshots.tables.batches import Batch
from snapshots.tables.pages import Page

_BEATS_PER_TIMEOUT = 5


class BatchSource(DuePages):
    def __init__(self, home: Home, fetcher: Fetcher, worker_id: int) -> None:
        super().__init__(home)
        self._fetcher, self._worker_id = fetcher, worker_id
        # One with no page left keeps its host's lock until the pause is over, so that the next waits on any machine.
        self._left: dict[Batch, dict[int, Wanted]] = {}
        self._fetched: set[int] = set()  # Those that are left only to be analysed.
        self._last_ids: dict[int, int | None] = {}
        self._beat_at = 0.0

    def wanted(self) -> list[Wanted]:
        home = self._home
        if (now := time.monotonic()) >= self._beat_at:
            self._beat_at = now + home.settings.operations.worker_timeout / _BEATS_PER_TIMEOUT
            with home.store.write() as db:
                batches.beat(db, self._worker_id)
        for batch in [
            batch for batch, left in self._left.items() if not left and not self._fetcher.ready_in(batch.host)
        ]:
            with home.store.write() as db:
                batches.finish(db, batch)
            del self._left[batch]
        while sum(map(self._has_fetches, self._left.values())) < home.settings.fetch.concurrency:
            with home.store.write() as db:
                if (taken := batches.take(db, self._worker_id)) is None:
                    break
                urls = {page.id: page.url for page in pages.with_ids(db, taken.page_ids)}
            turns = enumerate(page_id for page_id in taken.page_ids if page_id in urls)
            self._left[taken] = {page_id: Wanted(USUAL, turn, page_id, urls[page_id]) for turn, page_id in turns}
        return [wanted for left in self._left.values() for wanted in left.values()]

    def rank_of(self, db: Connection, page: Page) -> int | None:
        batch = next((batch for batch in list(self._left) if page.id in batch.page_ids), None)
        self._last_ids[page.id] = _last_capture_id(db, page.id)
        return super().rank_of(db, page) if batch and batches.stands(db, batch) else None

    def may_store(self, db: Connection, page_id: int) -> bool:
        """A worker that was given up for lost may wake with a page that another has checked since."""
        return _last_capture_id(db, page_id) == self._last_ids[page_id]

    def is_fetched(self, page_id: int) -> bool:
        self._fetched.add(page_id)
        return any(page_id in left and not self._has_fetches(left) for left in self._left.values())

    def is_over(self, page_id: int) -> None:
        self._fetched.discard(page_id)
        self._last_ids.pop(page_id, None)
        for left in self._left.values():
            left.pop(page_id, None)

    @property
    def expects_more(self) -> bool:
        return bool(self._left)

    def _has_fetches(self, left: dict[int, Wanted]) -> bool:
        return not left.keys() <= self._fetched


@contextmanager
def batch_source(home: Home, fetcher: Fetcher) -> Iterator[BatchSource]:
    """A worker that fails or is stopped falls silent, as if it were killed, and its batches are taken over."""
    with home.store.write() as db:
        worker_id = batches.enrol(db)
    yield BatchSource(home, fetcher, worker_id)
    with home.store.write() as db:
        batches.leave(db, worker_id)


def _last_capture_id(db: Connection, page_id: int) -> int | None:
    last = captures.latest(db, page_id)
    return last.id if last else None
