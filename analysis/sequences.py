"""Orders within sequences."""

from bisect import bisect_left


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
