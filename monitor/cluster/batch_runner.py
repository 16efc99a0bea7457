"""A worker's part of a round: it takes batches, several at once, until none is left for it."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from queue import SimpleQueue

from monitor.alerts.alert_groups import LAST_ROUND, round_in_progress
from monitor.alerts.sender import in_background
from monitor.cluster.paced_fetcher import PacedFetcher
from monitor.home import Home
from monitor.pages.due_times import is_due
from monitor.pipeline.capture import capture_page
from monitor.pipeline.rounds import Outcome, outcomes_of
from monitor.pipeline.scraper_rechecks import rerun_functions
from monitor.wrappers.scraper_incidents import settle_scrapers
from snapshots.db.store import Connection
from snapshots.tables import batches, captures, marks, pages
from snapshots.tables.batches import Batch
from snapshots.tables.marks import Mark

_LOOK_SECONDS = 0.2
_BEATS_PER_TIMEOUT = 5
# For so long, a host whose robots.txt could not be read is not asked again.
_REFRESH_SECONDS = 60
# An analysis can hold two of the store's connections.
_USUAL_ANALYSES, _MOST_ANALYSES = 2, 4


class BatchRunner:
    """One that fails or is stopped falls silent, as if it were killed, and its batches are taken over."""

    def __init__(self, home: Home, fetcher: PacedFetcher, advance: Callable[[int], None]) -> None:
        self._home, self._fetcher, self._advance = home, fetcher, advance
        self._running: dict[Future[float], Batch] = {}
        # These are done, and keep their host's lock, but no thread, until its pause is over.
        self._resting: dict[Batch, float] = {}
        self._outcomes: SimpleQueue[Outcome] = SimpleQueue()
        self._analysing = threading.Semaphore(min(home.settings.analysis.workers or _USUAL_ANALYSES, _MOST_ANALYSES))
        self._abandoned = threading.Event()
        self._beat_at = self._refresh_at = 0.0

    def work(self) -> Iterator[Outcome]:
        home = self._home
        with round_in_progress(home):
            with home.store.write() as db:
                worker_id = batches.enrol(db)
            try:
                while self._step(worker_id):
                    while not self._outcomes.empty():
                        yield self._outcomes.get()
            finally:
                self._abandoned.set()
            with home.store.write() as db:
                batches.leave(db, worker_id)
                if batches.is_empty(db):
                    marks.put(db, LAST_ROUND, Mark(home.clock.now()))

    def _step(self, worker_id: int) -> bool:
        """False once there is nothing to wait for."""
        home = self._home
        home.clock.raise_if_stopping()
        self._keep_up(worker_id)
        for batch in [batch for batch, until in self._resting.items() if until <= time.monotonic()]:
            with home.store.write() as db:
                batches.finish(db, batch)
            del self._resting[batch]
        while len(self._running) < home.settings.fetch.concurrency:
            with home.store.write() as db:
                taken = batches.take(db, worker_id)
            if taken is None:
                break
            self._running[in_background(partial(self._check_batch, taken))] = taken
        if not self._running:
            time.sleep(_LOOK_SECONDS if self._resting else 0)
            return bool(self._resting)
        for done in wait(self._running, _LOOK_SECONDS, FIRST_COMPLETED).done:
            self._resting[self._running.pop(done)] = done.result()
        return True

    def _keep_up(self, worker_id: int) -> None:
        home, now = self._home, time.monotonic()
        if now >= self._refresh_at:
            self._refresh_at = now + _REFRESH_SECONDS
            self._fetcher.begin_round(home.settings.fetch)
        if now >= self._beat_at:
            self._beat_at = now + home.settings.operations.worker_timeout / _BEATS_PER_TIMEOUT
            with home.store.write() as db:
                batches.beat(db, worker_id)

    def _check_batch(self, batch: Batch) -> float:
        """When its host has rested."""
        for page_id in batch.page_ids:
            with self._home.store.read() as db:
                if self._abandoned.is_set() or not batches.stands(db, batch):
                    break
                page, last_id = pages.with_id(db, page_id), _last_capture_id(db, page_id)
                due = page is not None and is_due(db, self._home.settings.alerts, self._home.clock, page)
                capture_id = last_id if not due and captures.in_backlog(db, page_id) else None
            if page and due:
                capture_id = capture_page(self._home, self._fetcher, page, partial(_is_still_last, page_id, last_id))
            if capture_id:
                with self._analysing:
                    for outcome in outcomes_of(self._home, [(page_id, capture_id)], self._advance):
                        self._outcomes.put(outcome)
        with self._analysing:
            rerun_functions(self._home, batch.page_ids)
            settle_scrapers(self._home, advance=self._advance)
        return self._fetcher.rested_at


def _is_still_last(page_id: int, capture_id: int | None, db: Connection) -> bool:
    """A worker that was given up for lost may wake with a page that another has checked since."""
    return _last_capture_id(db, page_id) == capture_id


def _last_capture_id(db: Connection, page_id: int) -> int | None:
    last = captures.latest(db, page_id)
    return last.id if last else None
