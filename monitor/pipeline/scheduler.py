"""Checks pages continuously: a free fetcher takes the most urgent page of any host that is ready."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from queue import Empty, SimpleQueue

from monitor.alerts.alert_groups import round_in_progress
from monitor.base.urls import host_of
from monitor.fetch.fetcher import Fetcher
from monitor.home import Home
from monitor.pipeline.host_holds import HostHolds
from monitor.pipeline.host_queues import CONFIRMATION, HostQueues, Wanted
from monitor.pipeline.outcomes import Outcome, outcome_of
from monitor.pipeline.page_sources import PageSource
from monitor.pipeline.page_turns import Turn, take_turn
from monitor.workers.thread_pool import Threads, workers_for

_LOOK_SECONDS = 0.2
_REFILL_SECONDS = 0.5
# However many pages are due, reading them gets a tenth of the time at most.
_REST_PER_SECOND_READ = 9
_REFRESH_SECONDS = 60
# Each can take two of the store's connections.
_ANALYSES = 4
# Fetching keeps this near to the analysis, so that a body is still at hand and need not be read back.
_MOST_UNANALYSED = 32
# But a slow analysis holds up each fetch for no longer than this.
_HOLD_BACK_SECONDS = 1.0


class Scheduler:
    """For one run, which lasts while there is work. Its state belongs to the thread that reads the outcomes."""

    def __init__(
        self,
        home: Home,
        fetcher: Fetcher,
        source: PageSource,
        holds: HostHolds | None = None,
        advance: Callable[[int], None] = lambda _: None,
    ) -> None:
        self._home, self._fetcher, self._source, self._advance = home, fetcher, source, advance
        self._holds = holds or HostHolds(home)
        self._queues = HostQueues()
        self._fetching: set[int] = set()
        self._analysing: set[int] = set()
        self._resting: set[str] = set()
        self._news: SimpleQueue[Callable[[], Outcome | None]] = SimpleQueue()
        self._fetchers = Threads(256)
        self._analysts = Threads(_ANALYSES, threading.Semaphore(workers_for(home, 1_000, fetching=True)))
        self._refill_at = self._refresh_at = self._started_at = 0.0
        self._failure: Exception | None = None

    @property
    def analysing(self) -> set[int]:
        return self._analysing

    def run(self) -> Iterator[Outcome | None]:
        """None comes several times a second. A failure is raised once the work under way has ended."""
        with ExitStack() as stack:
            for threads in (self._fetchers, self._analysts):
                stack.callback(threads.close)
            in_round = False
            while self._step():
                if not in_round:
                    in_round = stack.enter_context(round_in_progress(self._home))
                if not self._failure:
                    self._start_fetches()
                yield self._next_news()
        if self._failure:
            raise self._failure

    @property
    def _is_busy(self) -> bool:
        return bool(self._fetching or self._analysing)

    def _step(self) -> bool:
        """False once there is nothing to wait for."""
        self._home.clock.raise_if_stopping()
        if not self._failure:
            try:
                if time.monotonic() >= self._refill_at or not (self._is_busy or self._queues):
                    self._refill()
            except Exception as error:  # noqa: BLE001 - a fetch that is left running would be doubled by the next run
                self._failure = error
        return self._is_busy or (not self._failure and bool(self._queues or self._source.expects_more))

    def _refill(self) -> None:
        began, underway = time.monotonic(), self._fetching | self._analysing
        ready = (wanted for wanted in self._source.wanted() if wanted.page_id not in underway)
        for wanted in ready:
            if not self._queues.add(wanted) and self._queues.is_full:
                break
        if self._queues and began >= self._refresh_at:
            self._refresh_at = began + _REFRESH_SECONDS
            self._fetcher.begin_round(self._home.settings.fetch)
        self._refill_at = began + max(_REFILL_SECONDS, (time.monotonic() - began) * _REST_PER_SECOND_READ)

    def _start_fetches(self) -> None:
        for host in [host for host in self._resting if not self._fetcher.ready_in(host)]:
            self._resting.remove(host)
            self._queues.release(host)
        while len(self._fetching) < self._home.settings.fetch.concurrency:
            is_ahead = len(self._analysing) >= _MOST_UNANALYSED
            if (is_ahead and time.monotonic() < self._started_at + _HOLD_BACK_SECONDS) or not (
                wanted := self._queues.take()
            ):
                return
            if wanted.rank == CONFIRMATION:
                self._fetcher.forget_failures()
            self._started_at = time.monotonic()
            self._fetching.add(wanted.page_id)
            work = partial(take_turn, self._home, self._fetcher, self._holds, self._source, wanted.page_id)
            self._hand_over(self._fetchers, work, partial(self._fetched, wanted))

    def _fetched(self, wanted: Wanted, turn: Turn | None) -> Outcome | None:
        self._fetching.remove(wanted.page_id)
        self._resting.add(host_of(wanted.url))
        if self._source.is_fetched(wanted.page_id):
            self._refill_at = 0
        if turn is None or turn.capture_id is None:
            return self._is_over(wanted.page_id, turn.skipped if turn else None)
        self._analysing.add(wanted.page_id)
        work = partial(outcome_of, self._home, wanted.page_id, turn.capture_id, self._advance)
        self._hand_over(self._analysts, work, partial(self._is_over, wanted.page_id))
        return None

    def _is_over(self, page_id: int, outcome: Outcome | None) -> Outcome | None:
        self._analysing.discard(page_id)
        self._source.is_over(page_id)
        return outcome

    def _hand_over(self, threads: Threads, work: Callable[[], object], then: Callable[..., Outcome | None]) -> None:
        """`then` gets the result in our own thread, or None after a failure."""

        def run() -> None:
            result = None
            try:
                result = work()
            except Exception as error:  # noqa: BLE001 - raised again by `run`
                self._failure = self._failure or error
            self._news.put(partial(then, result))

        threads.start(run)

    def _next_news(self) -> Outcome | None:
        pauses = [self._fetcher.ready_in(host) for host in self._resting] if self._queues else []
        if not self._is_busy:  # Only the clock can bring a change, and one that is simulated must be told to.
            self._home.clock.sleep(min([*pauses, _LOOK_SECONDS])) if pauses else time.sleep(_LOOK_SECONDS)
            return None
        with suppress(Empty):
            return self._news.get(timeout=max(min([*pauses, _LOOK_SECONDS]), 0.001))()
        return None
