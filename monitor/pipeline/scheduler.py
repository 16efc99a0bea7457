"""Checks pages continuously: a free fetcher takes the most urgent page of any host that is ready."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from queue import Empty, SimpleQueue

from monitor.alerts.alert_groups import round_in_progress
from monitor.base.urls import host_of
from monitor.fetch.fetcher import Fetcher
from monitor.home import Home
from monitor.pipeline.batches import MOST_PAGES, Waiting
from monitor.pipeline.host_holds import HostHolds
from monitor.pipeline.host_queues import CONFIRMATION, HostQueues, Wanted
from monitor.pipeline.outcomes import Outcome, outcomes_of
from monitor.pipeline.page_sources import PageSource
from monitor.pipeline.page_turns import Turn, Unstored, store_batch, take_turn
from monitor.workers.thread_pool import Threads, workers_for

_LOOK_SECONDS = 0.2
_REFILL_SECONDS = 0.5
# However many pages are due, reading them gets a tenth of the time at most.
_REST_PER_SECOND_READ = 9
_REFRESH_SECONDS = 60
# Pages gather while the workers are busy. Behind a slow page, they are stored and sent on after this long.
_GATHERING_SECONDS = 0.5
# Each can take two of the store's connections.
_MOST_ANALYSES = 4
# Fetching keeps this near to the analysis, so that a body is still at hand and need not be read back.
_MOST_UNANALYSED = 2 * MOST_PAGES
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
        self._analysing: set[int] = set()  # From the end of their fetch.
        self._to_store: Waiting[Unstored] = Waiting()
        self._to_analyse: Waiting[tuple[int, int]] = Waiting()  # The ids of a capture and of its page.
        self._is_storing, self._analyses = False, 0
        self._resting: set[str] = set()
        self._news: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._outcomes: list[Outcome] = []
        self._fetchers = Threads(256)
        self._workers = workers_for(home, 1_000, fetching=True)
        self._batch_threads = Threads(_MOST_ANALYSES + 1, threading.Semaphore(self._workers))
        self._refill_at = self._refresh_at = self._started_at = 0.0
        self._failure: Exception | None = None

    @property
    def analysing(self) -> set[int]:
        return self._analysing

    def run(self) -> Iterator[list[Outcome]]:
        """Yield, several times a second, the outcomes of all the pages that have left `analysing` since.

        A failure is raised once the work under way has ended.
        """
        with ExitStack() as stack:
            for threads in (self._fetchers, self._batch_threads):
                stack.callback(threads.close)
            in_round = False
            while self._step():
                if not in_round:
                    in_round = stack.enter_context(round_in_progress(self._home))
                if not self._failure:
                    self._start_fetches()
                self._start_batches()
                self._take_news()
                outcomes, self._outcomes = self._outcomes, []
                yield outcomes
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

    def _fetched(self, wanted: Wanted, turn: Turn | Unstored | None) -> None:
        self._fetching.remove(wanted.page_id)
        self._analysing.add(wanted.page_id)
        self._resting.add(host_of(wanted.url))
        if isinstance(turn, Unstored):
            self._to_store.add(turn, len(turn.body or b""))
        else:
            self._turn_is_taken(wanted.page_id, turn or Turn(), 0)

    def _start_batches(self) -> None:
        is_worker_free = self._analyses < self._workers
        if self._to_analyse and (
            is_worker_free or (self._to_analyse.longest_wait > _GATHERING_SECONDS and self._analyses < _MOST_ANALYSES)
        ):
            self._analyses += 1
            captured = dict(self._to_analyse.take_batch())
            work = partial(outcomes_of, self._home, captured, self._advance)
            self._hand_over(self._batch_threads, work, partial(self._analysed, captured.values()))
        is_due = self._analyses < self._workers or self._to_store.longest_wait > _GATHERING_SECONDS
        if self._to_store and is_due and not self._is_storing:
            self._is_storing, batch = True, self._to_store.take_batch()
            store = partial(store_batch, self._home, self._source, batch)
            self._hand_over(self._batch_threads, store, partial(self._stored, batch))

    def _stored(self, batch: list[Unstored], turns: list[Turn] | None) -> None:
        self._is_storing = False
        for fetched, turn in zip(batch, turns or [Turn()] * len(batch), strict=True):
            self._turn_is_taken(fetched.page.id, turn, len(fetched.body or b""))

    def _turn_is_taken(self, page_id: int, turn: Turn, size: int) -> None:
        if self._source.is_fetched(page_id):
            self._refill_at = 0
        if turn.capture_id is None:
            self._are_over([page_id], [turn.skipped] if turn.skipped else [])
        else:
            self._to_analyse.add((turn.capture_id, page_id), size)

    def _analysed(self, page_ids: Iterable[int], outcomes: list[Outcome] | None) -> None:
        self._analyses -= 1
        self._are_over(page_ids, outcomes or [])

    def _are_over(self, page_ids: Iterable[int], outcomes: list[Outcome]) -> None:
        for page_id in page_ids:
            self._analysing.discard(page_id)
            self._source.is_over(page_id)
        self._outcomes += outcomes

    def _hand_over(self, threads: Threads, work: Callable[[], object], then: Callable[..., None]) -> None:
        """`then` gets the result in our own thread, or None after a failure."""

        def run() -> None:
            result = None
            try:
                result = work()
            except Exception as error:  # noqa: BLE001 - raised again by `run`
                self._failure = self._failure or error
            self._news.put(partial(then, result))

        threads.start(run)

    def _take_news(self) -> None:
        """Wait a moment for work to end, and take in all that has."""
        pauses = [self._fetcher.ready_in(host) for host in self._resting] if self._queues else []
        if not self._is_busy:  # Only the clock can bring a change, and one that is simulated must be told to.
            self._home.clock.sleep(min([*pauses, _LOOK_SECONDS])) if pauses else time.sleep(_LOOK_SECONDS)
            return
        with suppress(Empty):
            self._news.get(timeout=max(min([*pauses, _LOOK_SECONDS]), 0.001))()
            while True:
                self._news.get_nowait()()
