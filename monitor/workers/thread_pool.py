"""Spreads the analysis of many pages over the cores. One page's captures follow from each other, and keep to one."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import cache
from queue import SimpleQueue
from typing import TypeVar

from monitor.home import Home
from monitor.workers.process_pool import share_workers

Item = TypeVar("Item")
Result = TypeVar("Result")

# Fewer are not worth starting a worker for.
_CAPTURES_FOR_A_WORKER = 10
# As many as one process can feed: in a round it fetches too, which takes most of a core.
_FED_IN_A_ROUND, _FED_FROM_THE_STORE = 2, 8


def workers_for(home: Home, captures: int, *, fetching: bool = False) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    usual = min(max(cores - 1, 1), _FED_IN_A_ROUND) if fetching else min(cores, _FED_FROM_THE_STORE)
    return min(home.settings.analysis.workers or usual, captures // _CAPTURES_FOR_A_WORKER)


def permits_for_runs(home: Home) -> threading.Semaphore:
    """Return the permits that all wrappers' runs share, so that they start no more workers than a round does."""
    return _permits(workers_for(home, 1_000, fetching=True))


_permits = cache(threading.Semaphore)


def in_parallel(home: Home, work: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """In order, for work that mostly waits for a worker. With no `workers`, it is all done in this thread."""
    if not workers:
        yield from map(work, items)
        return
    threads = workers + 1  # The spare one reads and writes the store, so that no worker waits for that.
    running: deque[Future[Result]] = deque()
    busy: set[Future[Result]] = set()
    with ThreadPoolExecutor(threads, initializer=share_workers, initargs=(threading.Semaphore(workers),)) as pool:
        try:
            for item in items:
                running.append(pool.submit(work, item))
                # A long history may be first in line, and the others go on meanwhile.
                done, busy = wait({*busy, running[-1]}, None if len(busy) + 1 >= threads else 0, FIRST_COMPLETED)
                for future in done:
                    future.result()  # A failure is raised before more is begun.
                while running and running[0].done():
                    yield running.popleft().result()
            yield from (future.result() for future in running)
        except KeyboardInterrupt:
            home.clock.stopping.set()  # Or leaving the pool would wait for whole histories.
            raise


class Threads:
    """Started as they are needed. They are daemon threads, so that a stop need not wait for a slow server."""

    def __init__(self, most: int, permits: threading.Semaphore | None = None) -> None:
        """With `permits`, they share that many analysis workers."""
        self._most, self._permits = most, permits
        self._work: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._idle, self._count = threading.Semaphore(0), 0
        self._is_closed = False

    def start(self, work: Callable[[], None]) -> None:
        """The work must not raise."""
        self._work.put(work)
        if not self._idle.acquire(blocking=False) and self._count < self._most:
            self._count += 1
            threading.Thread(target=self._serve, daemon=True).start()

    def close(self) -> None:
        """What has not begun is dropped."""
        self._is_closed = True
        for _ in range(self._count):
            self._work.put(None)

    def _serve(self) -> None:
        if self._permits:
            share_workers(self._permits)
        while (work := self._work.get()) and not self._is_closed:
            work()
            self._idle.release()
