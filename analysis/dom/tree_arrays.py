"""A tree as lists with an entry for each node, in document order, so that a subtree is a slice.

An object for each node would be most of what a capture costs, and an ordinary change concerns few of them.
"""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from struct import Struct
from typing import Any, NamedTuple

# A node's code is the hash of its tag or label, and then its size. In document order, sizes are enough to fix a tree.
_CODE = Struct("=q4x")
_CODE_BYTES = _CODE.size


class StartTag(NamedTuple):
    """What the analysis reads of one."""

    tag: str
    id: str
    classes: str
    names: tuple[str, ...]  # The meaningful ids and classes.
    label: str  # The tag with those.


@dataclass(frozen=True, eq=False)
class Columns:
    start_tags: Sequence[StartTag]  # Each once.
    numbers: Sequence[int]  # Of each node's start tag.
    parents: Sequence[int]  # The root's is -1.
    depths: Sequence[int]
    sizes: Sequence[int]
    texts: Sequence[str]  # Directly under each node. They help to tell it from its like.
    elements: Sequence[Any] = ()  # None are left in a tree that was stored.

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def tags(self) -> Sequence[str]:
        return self.spread([start.tag for start in self.start_tags])

    @cached_property
    def labels(self) -> Sequence[str]:
        return self.spread([start.label for start in self.start_tags])

    def start_tag(self, index: int) -> StartTag:
        return self.start_tags[self.numbers[index]]

    def spread(self, values: Sequence[Any]) -> Sequence[Any]:
        """From a value for each start tag, one for each node."""
        return self._pick(values)[:-1]

    def children(self, index: int, most: int = -1) -> list[int]:
        found: list[int] = []
        sizes, child, end = self.sizes, index + 1, index + self.sizes[index]
        while child < end and len(found) != most:
            found.append(child)
            child += sizes[child]
        return found

    def height(self, index: int) -> int:
        return max(self.depths[index : index + self.sizes[index]]) - self.depths[index]

    def shape(self, index: int) -> int:
        """Equal for subtrees with the same tags in the same places. It holds within one process: never store it."""
        return hash(self._tag_codes[_CODE_BYTES * index : _CODE_BYTES * (index + self.sizes[index])])

    def form(self, index: int) -> int:
        """The same, for labels: it tells apart subtrees whose meaningful ids or classes differ."""
        return hash(self._label_codes[_CODE_BYTES * index : _CODE_BYTES * (index + self.sizes[index])])

    @cached_property
    def _tag_codes(self) -> bytes:
        return self._codes([hash(start.tag) for start in self.start_tags])

    @cached_property
    def _label_codes(self) -> bytes:
        return self._codes([hash(start.label) for start in self.start_tags])

    def _codes(self, hashes: list[int]) -> bytes:
        codes = array("i", b"".join(self.spread(list(map(_CODE.pack, hashes)))))
        codes[2::3] = self._packed_sizes
        return codes.tobytes()

    @cached_property
    def _pick(self) -> Callable[[Sequence[Any]], Sequence[Any]]:
        return itemgetter(*self.numbers, 0)  # With one number alone, it would give no tuple.

    @cached_property
    def _packed_sizes(self) -> "array[int]":
        return array("i", self.sizes)


def depths_and_sizes(parents: Sequence[int]) -> tuple[list[int], list[int]]:
    depths, sizes = [1] * len(parents), [1] * len(parents)
    for index in range(1, len(parents)):
        depths[index] = depths[parents[index]] + 1
    for index in range(len(parents) - 1, 0, -1):
        sizes[parents[index]] += sizes[index]
    return depths, sizes
