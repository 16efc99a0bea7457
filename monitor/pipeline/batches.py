"""A batch is the unit of storing and analysing: whatever has gathered while the last one was worked on."""

import time
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from monitor.base.clock import StoppingError
from snapshots.queries import health

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_PAGES = 32
# A batch's bodies are in memory three times over: here, in the pipe, and in the worker.
MOST_BYTES = 1_500_000


class Waiting(Generic[Item]):
    """The pages that wait for their batch, in the order in which they came."""

    def __init__(self) -> None:
        self._items: deque[tuple[Item, int, float]] = deque()

    def __len__(self) -> int:
        return len(self._items)

    def add(self, item: Item, size: int) -> None:
        self._items.append((item, size, time.monotonic()))

    @property
    def longest_wait(self) -> float:
        return time.monotonic() - self._items[0][2] if self._items else 0

    def take_batch(self) -> list[Item]:
        batch: list[Item] = []
        held = 0
        while self._items and len(batch) < MOST_PAGES and held < MOST_BYTES:
            item, size, _ = self._items.popleft()
            batch.append(item)
            held += size
        return batch


def stops_every_page(error: Exception) -> bool:
    return isinstance(error, StoppingError) or health.is_out_of_service(error)


def sparing_the_rest(
    work: Callable[[list[Item]], list[Result]], batch: list[Item], after_fault: Callable[[Item, Exception], Result]
) -> list[Result]:
    """Do the work on the batch. If it raises, do it on each item alone, so that a fault costs only its own page."""
    try:
        return work(batch)
    except Exception as error:
        if stops_every_page(error):
            raise
        if len(batch) == 1:
            return [after_fault(batch[0], error)]
    return [result for item in batch for result in sparing_the_rest(work, [item], after_fault)]
