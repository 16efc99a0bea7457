"""The measures of one field's values in one output."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from statistics import median_low
from zlib import crc32

from analysis.extraction.value_traits import day_in, flaws_in, form_of, link_start, number_in
from analysis.extraction.value_types import shape_of

_MOST = 0.8


def hash_of(text: str) -> int:
    return crc32(text.encode(errors="replace"))


@dataclass(frozen=True)
class ValueReading:
    values: list[str]  # At least one.

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.values)

    @cached_property
    def top_share(self) -> float:
        """The share that the commonest value has."""
        return max(self.counts.values()) / len(self.values)

    @cached_property
    def forms(self) -> Counter[str]:
        return Counter(map(form_of, self.values))

    @cached_property
    def link_starts(self) -> Counter[str]:
        return Counter(filter(None, map(link_start, self.values)))

    @cached_property
    def flaws(self) -> dict[str, float]:
        """The share of the values that has each."""
        flawed = Counter(flaw for value in self.values for flaw in flaws_in(value))
        return {flaw: count / len(self.values) for flaw, count in flawed.items()}

    @cached_property
    def numbers(self) -> list[float]:
        """In order of size. There are none unless most values are numbers."""
        return self._if_most(number_in)

    @cached_property
    def days(self) -> list[float]:
        """In order of time. There are none unless most values are dates."""
        return [] if self.numbers else self._if_most(lambda text: day_in(text) if shape_of(text) == "a date" else None)

    @cached_property
    def length(self) -> int:
        """That of the middle value."""
        return median_low(map(len, self.values))

    @cached_property
    def hashes(self) -> set[int]:
        return set(map(hash_of, self.counts))

    def _if_most(self, measure: Callable[[str], float | None]) -> list[float]:
        known: list[float] = []
        for tried, value in enumerate(self.values, 1):
            if (measured := measure(value)) is not None:
                known.append(measured)
            elif len(self.values) - tried + len(known) < _MOST * len(self.values):
                return []
        return sorted(known)
