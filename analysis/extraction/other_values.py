"""Tells whether two sets of values are different data, and not one field on two days or in two spellings."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from statistics import fmean, median_low

from analysis.extraction.value_traits import number_in
from analysis.extraction.value_types import WORDS, shape_of

Pair = tuple[str, str]  # The old value and the new of one record.

FEWEST_ROWS = 5
MOST_ROWS = 60
_NEARLY_ALL = 0.8
_OTHER_SIZE = 2  # Times as large.
_SAME_ORDER = 0.75  # Two unrelated columns put half of all pairs of rows in the same order.
_FEW_WORDS = 0.2
_WORD = re.compile(r"\w+")


def has_another_size(old: Sequence[str], new: Sequence[str]) -> bool:
    """Tell whether both are lists of numbers, and each one's middle lies far outside the other's range."""
    old, new = old[:MOST_ROWS], new[:MOST_ROWS]
    before, after = _numbers(old), _numbers(new)
    if len(before) < max(FEWEST_ROWS, _NEARLY_ALL * len(old)) or len(after) < max(FEWEST_ROWS, _NEARLY_ALL * len(new)):
        return False
    if _is_counting(before) and _is_counting(after):
        return False
    low, high = sorted((before, after), key=median_low)
    is_apart = max(low) < median_low(high) and median_low(low) < min(high)
    return is_apart and median_low(high) >= _OTHER_SIZE * median_low(low) > 0


def differ_in_rows(pairs: Sequence[Pair], rows: int) -> bool:
    """Tell whether many of a list's `rows` are among those pairs, and their new values say something else."""
    old, new = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    if len(set(old)) < FEWEST_ROWS or 3 * len(pairs) < min(rows, MOST_ROWS):
        return False
    before, after = _numbers(old), _numbers(new)
    if len(before) == len(after) == len(pairs):
        return _are_unrelated(before, after)
    # A row may well go from one of a few states to another.
    old_words, new_words = _words(" ".join(old)), _words(" ".join(new))
    if shape_of(old[0]) == WORDS and len(old_words & new_words) > _FEW_WORDS * len(old_words):
        return False
    return fmean(differ(*pair) for pair in pairs) >= _NEARLY_ALL


def differ(old: str, new: str) -> bool:
    """Tell whether they are other days, numbers of another size, or texts with no word in common."""
    shapes = {shape_of(old), shape_of(new)}
    if shapes == {"a date"}:
        # Every spelling of a date has its day and its year.
        first, second = (Counter(int(digits[-2:]) for digits in re.findall(r"\d+", date)) for date in (old, new))
        return (first & second).total() < 2
    if shapes == {WORDS}:
        return old not in new and new not in old and _words(old).isdisjoint(_words(new))
    numbers = _numbers([old, new])
    return len(numbers) == 2 and max(numbers) >= _OTHER_SIZE * min(numbers) > 0


def _is_counting(numbers: list[float]) -> bool:
    """Tell whether they are in order, as serial numbers are, which may start again at any time."""
    return len(set(numbers)) > 1 and sorted(numbers) in (numbers, numbers[::-1])


def _are_unrelated(before: list[float], after: list[float]) -> bool:
    """Tell whether nearly all have changed, and the rows that had the larger numbers no longer do."""
    rows = list(zip(before, after, strict=True))
    steps = [(one[0] - other[0]) * (one[1] - other[1]) for one, other in combinations(rows, 2)]
    is_in_order = sum(step > 0 for step in steps) >= _SAME_ORDER * sum(step != 0 for step in steps) > 0
    return not is_in_order and fmean(was != now for was, now in rows) >= _NEARLY_ALL


def _numbers(values: Iterable[str]) -> list[float]:
    return [number for value in values if (number := number_in(value)) is not None]


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
