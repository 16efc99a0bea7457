"""Fetches a round's pages, many hosts at once, and hands on each capture when it is stored."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from queue import Empty, SimpleQueue

from monitor.capturing import capture_page, stops_every_page
from monitor.fetching.fetcher import Fetcher
from monitor.home import Home
from monitor.urls import host_of
from snapshots import pages

_STOP_CHECK_SECONDS = 0.2
# Fetching keeps this near to the analysis, so that a body is still at hand and need not be read back.
_CAPTURES_AHEAD = 4
# But a slow analysis holds up no fetch for longer than this.
_HOLD_BACK_SECONDS = 1.0


class Fetching:
    def __init__(self, home: Home, fetcher: Fetcher, urls: dict[int, str]) -> None:
        self._home, self._fetcher = home, fetcher
        by_host: dict[str, list[int]] = defaultdict(list)
        for page_id, url in urls.items():
            by_host[host_of(url)].append(page_id)
        # Taken from the end: the host with most pages starts first, as it decides when the round ends.
        self._batches = sorted(by_host.values(), key=len)
        # A page's id with its new capture's, a thread's failure, or None when a thread has finished.
        self._arrived: SimpleQueue[tuple[int, int] | Exception | None] = SimpleQueue()
        self._taken = threading.Condition()
        self._abandoned = threading.Event()

    def arrivals(self) -> Iterator[tuple[int, int]]:
        """Each page's id with its new capture's. A failure is raised once every thread has finished."""
        failure: Exception | None = None
        running = min(self._home.settings.fetch.concurrency, len(self._batches))
        for _ in range(running):
            # Daemon threads, so that a stop need not wait for a slow server. The page stays due.
            threading.Thread(target=self._fetch_hosts, daemon=True).start()
        try:
            while running:
                self._home.clock.raise_if_stopping()
                try:
                    arrival = self._arrived.get(timeout=_STOP_CHECK_SECONDS)
                except Empty:
                    continue
                with self._taken:
                    self._taken.notify(1 if self._arrived.qsize() else running)
                if isinstance(arrival, Exception):
                    failure = failure or arrival
                elif arrival is None:
                    running -= 1
                else:
                    yield arrival
        finally:
            self.abandon()
        if failure:
            raise failure

    def abandon(self) -> None:
        """No further fetch begins."""
        self._abandoned.set()

    def _fetch_hosts(self) -> None:
        for page_id in self._untaken():
            with self._taken:
                if self._arrived.qsize() > _CAPTURES_AHEAD:
                    self._taken.wait(_HOLD_BACK_SECONDS)
            if self._abandoned.is_set():
                break
            try:
                with self._home.store.read() as db:
                    page = pages.with_id(db, page_id)
                if page and (capture_id := capture_page(self._home, self._fetcher, page)):
                    self._arrived.put((page_id, capture_id))
            except Exception as error:  # noqa: BLE001 - raised again in the round's own thread
                self._arrived.put(error)
                if stops_every_page(error):
                    self.abandon()
        self._arrived.put(None)

    def _untaken(self) -> Iterator[int]:
        while True:
            try:
                batch = self._batches.pop()
            except IndexError:
                return
            yield from batch
