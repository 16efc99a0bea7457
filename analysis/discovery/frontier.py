"""The pages that a crawl knows of and has not visited, and which of them comes next."""

from collections import Counter
from collections.abc import Iterable
from typing import Generic, Literal, TypeVar

from analysis.discovery.pagerank import pagerank

Order = Literal["breadth", "in-degree", "pagerank"]
Item = TypeVar("Item")


class Frontier(Generic[Item]):
    """Pages are known by a key, and each is handed out once. Among equals, the first in is the first out."""

    def __init__(self, order: Order) -> None:
        self._order = order
        self._numbers: dict[str, int] = {}
        self._waiting: dict[int, Item] = {}
        self._closed: set[int] = set()
        self._sources: list[int] = []
        self._targets: list[int] = []

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, source: str, links: Iterable[tuple[str, Item]]) -> None:
        own = self._number(source)
        for number, item in {self._number(key): item for key, item in links}.items():
            if number != own:
                self._sources.append(own)
                self._targets.append(number)
            if number not in self._closed:
                self._waiting.setdefault(number, item)

    def close(self, key: str) -> bool:
        """For a page that was reached some other way. False if it had been handed out or closed already."""
        number = self._number(key)
        is_new = number not in self._closed
        self._closed.add(number)
        self._waiting.pop(number, None)
        return is_new

    def knows(self, key: str) -> bool:
        return key in self._numbers

    def pop(self) -> Item:
        if self._order == "breadth":
            number = next(iter(self._waiting))
        elif self._order == "in-degree":
            number = max(self._waiting, key=Counter(self._targets).__getitem__)
        else:
            number = max(self._waiting, key=pagerank(len(self._numbers), self._sources, self._targets).__getitem__)
        self._closed.add(number)
        return self._waiting.pop(number)

    def _number(self, key: str) -> int:
        return self._numbers.setdefault(key, len(self._numbers))
