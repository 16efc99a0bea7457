"""Orders within sequences, and what two of them share."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import compress, count
from operator import ne


def longest_rising(values: list[int]) -> set[int]:
    """The places of a longest rising subsequence."""
    ends: list[int] = []
    earlier: list[int | None] = []
    for place, value in enumerate(values):
        length = bisect_left(ends, value, key=values.__getitem__)
        earlier.append(ends[length - 1] if length else None)
        ends[length : length + 1] = [place]
    kept, at = set(), ends[-1] if ends else None
    while at is not None:
        kept.add(at)
        at = earlier[at]
    return kept


def differing_middles(one: list[str], other: list[str]) -> tuple[list[str], list[str]]:
    """Without the start and the end that they share, but for one item of each."""
    shorter = min(len(one), len(other))
    start = _shared(one, other, shorter)
    end = min(_shared(reversed(one), reversed(other), shorter), shorter - start)
    start, end = max(start - 1, 0), max(end - 1, 0)
    return one[start : len(one) - end], other[start : len(other) - end]


def _shared(one: Iterable[str], other: Iterable[str], shorter: int) -> int:
    return next(compress(count(), map(ne, one, other)), shorter)
