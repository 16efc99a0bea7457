"""The pages that wait to be fetched: a queue for each host, and the most urgent page of any host that is free."""

import heapq
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from monitor.base.urls import host_of

# The rest stay due in the store, so that memory does not grow with the list.
_MOST_OF_A_HOST = 200
_MOST_PAGES = 5_000


class Wanted(NamedTuple):
    """The least is the most urgent."""

    rank: int
    due: float  # Seconds since 1970.
    page_id: int
    url: str


CONFIRMATION, USUAL, LAST = range(3)


class HostQueues:
    """For one thread. A host gives one page, and no other until it is released."""

    def __init__(self) -> None:
        self._wanted: dict[int, Wanted] = {}
        self._counts: Counter[str] = Counter()
        self._open: list[Wanted] = []
        self._taken: dict[str, list[Wanted]] = {}  # By the host: pages whose turn came while it was taken.
        self._free: dict[str, list[Wanted]] = {}

    def __contains__(self, page_id: object) -> bool:
        return page_id in self._wanted

    def __iter__(self) -> Iterator[int]:
        return iter(self._wanted)

    def __len__(self) -> int:
        return len(self._wanted)

    @property
    def is_full(self) -> bool:
        return len(self._wanted) >= 2 * _MOST_PAGES

    def add(self, wanted: Wanted) -> bool:
        """False if there is no room. Some is always kept for confirmations, and for hosts that have nothing queued."""
        if (known := self._wanted.get(wanted.page_id)) == wanted:
            return True
        host = host_of(wanted.url)
        if known:
            wanted = min(known, wanted._replace(url=known.url))
        elif wanted.rank != CONFIRMATION and not self._has_room(host):
            return False
        if wanted != known:
            self._counts[host] += known is None
            self._wanted[wanted.page_id] = wanted
            heapq.heappush(self._open, wanted)
        return True

    def take(self) -> Wanted | None:
        while self._open:
            wanted = heapq.heappop(self._open)
            if (host := host_of(wanted.url)) in self._taken:
                heapq.heappush(self._taken[host], wanted)
                continue
            self._taken[host] = self._free.pop(host, [])
            if self._wanted.get(wanted.page_id) == wanted:
                del self._wanted[wanted.page_id]
                self._counts[host] -= 1
                return wanted
            self.release(host)  # It has been queued again since, as more urgent.
        return None

    def release(self, host: str) -> None:
        if waiting := self._taken.pop(host):
            heapq.heappush(self._open, heapq.heappop(waiting))
        if waiting:
            self._free[host] = waiting
        if not self._counts[host]:
            del self._counts[host]

    def _has_room(self, host: str) -> bool:
        if count := self._counts.get(host):
            return count < _MOST_OF_A_HOST and len(self._wanted) < _MOST_PAGES
        return not self.is_full
