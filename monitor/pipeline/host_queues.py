"""Fetches a round's pages, many hosts at once, and hands on the captures that are stored."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue

from monitor.base.urls import host_of
from monitor.fetch.fetcher import Fetcher
from monitor.home import Home
from monitor.pipeline.capture import capture_page, stops_every_page
from snapshots.tables import pages

# A group is taken, full or not, after this long.
_GATHERING_SECONDS = 0.2
# Fetching keeps this near to the analysis, so that a body is still at hand and need not be read back.
_LARGEST_GROUP = 16
# But a slow analysis holds up each fetch for no longer than this.
_HOLD_BACK_SECONDS = 1.0

# A page's id with its new capture's.
Arrival = tuple[int, int]


class Fetching:
    def __init__(self, home: Home, fetcher: Fetcher, urls: dict[int, str]) -> None:
        self._home, self._fetcher = home, fetcher
        by_host: dict[str, list[int]] = defaultdict(list)
        for page_id, url in urls.items():
            by_host[host_of(url)].append(page_id)
        # Taken from the end: the host with most pages starts first, as it decides when the round ends.
        self._batches = sorted(by_host.values(), key=len)
        # Also a thread's failure, or None when a thread has finished.
        self._arrived: SimpleQueue[Arrival | Exception | None] = SimpleQueue()
        self._taken = threading.Condition()
        self._begun = 0  # Since a group was last taken.
        self._abandoned = threading.Event()

    def arrivals(self) -> Iterator[list[Arrival]]:
        """In groups, which are empty while servers are slow. A failure is raised once every thread has finished."""
        failure: Exception | None = None
        running = min(self._home.settings.fetch.concurrency, len(self._batches))
        for _ in range(running):
            # Daemon threads, so that a stop need not wait for a slow server. The page stays due.
            threading.Thread(target=self._fetch_hosts, daemon=True).start()
        try:
            while running:
                self._home.clock.raise_if_stopping()
                news = self._take(running)
                running -= news.count(None)
                failure = failure or next((error for error in news if isinstance(error, Exception)), None)
                yield [arrival for arrival in news if isinstance(arrival, tuple)]
        finally:
            self.abandon()
        if failure:
            raise failure

    def abandon(self) -> None:
        """No further fetch begins."""
        self._abandoned.set()

    def _take(self, running: int) -> list[Arrival | Exception | None]:
        news: list[Arrival | Exception | None] = []
        deadline = time.monotonic() + _GATHERING_SECONDS
        with suppress(Empty):
            while len(news) < _LARGEST_GROUP and news.count(None) < running:
                news.append(self._arrived.get(timeout=max(deadline - time.monotonic(), 0)))
        with self._taken:
            self._begun = self._arrived.qsize()
            # While one thread keeps the groups full, more would only pass Python's lock to and fro.
            self._taken.notify(1 if len(news) == _LARGEST_GROUP else self._home.settings.fetch.concurrency)
        return news

    def _fetch_hosts(self) -> None:
        for page_id in self._untaken():
            with self._taken:
                self._taken.wait_for(lambda: self._begun < _LARGEST_GROUP or self._arrived.empty(), _HOLD_BACK_SECONDS)
                self._begun += 1
            if self._abandoned.is_set():
                break
            try:
                with self._home.store.read() as db:
                    page = pages.with_id(db, page_id)
                if page and not page.options.pushed and (capture_id := capture_page(self._home, self._fetcher, page)):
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
