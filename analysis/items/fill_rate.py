"""The share of a list's rows that have a value, and whether it has dropped. It knows only counts."""

from dataclasses import dataclass, replace
from math import exp, lgamma

from analysis.items.amounts import SETTLED

_NEARLY_ALL = 0.9
# An odd row or two is ordinary in any list, and a few more in a long one.
_ODD_ROWS = 2
_ODD_SHARE = 0.03
# How unlikely a reading must be. Rows are not drawn independently, so a share that has wandered needs more proof.
_CHANCE_IF_ALL = 0.11
_CHANCE_IF_NEARLY_ALL = 0.01
_CHANCE_IF_SOME = 0.001
_CHANCE_OF_NONE = 0.02


@dataclass(frozen=True)
class FillRate:
    readings: int = 0
    rows: int = 0  # In all the readings together.
    filled: int = 0
    lowest: float = 0  # The share in any one reading.
    highest: float = 0
    dip: float = 1  # The latest share, while it is below `lowest` and has not begun to rise again.

    def after(self, filled: int, rows: int) -> "FillRate":
        """A fall teaches nothing until it turns, or a field that loses one more row each day would never drop."""
        if not rows:
            return self
        share = round(filled / rows, 4)
        if share < self.lowest and share <= self.dip:
            return replace(self, dip=share)
        lowest = min(self.lowest, self.dip, share) if self.readings else share
        return FillRate(self.readings + 1, self.rows + rows, self.filled + filled, lowest, max(self.highest, share))

    def drop(self, filled: int, rows: int) -> str | None:
        """In words, if so few rows have a value that neither chance nor the share's wandering explains it."""
        if not rows or not self.filled:
            return None
        floor, limit = self.lowest - (self.highest - self.lowest), _CHANCE_IF_SOME
        if self.is_of_some_rows:
            floor = min(floor, self.lowest * (2 / 3 if self.readings >= SETTLED else 1 / 3))
        else:
            limit = _CHANCE_IF_ALL if self.filled == self.rows else _CHANCE_IF_NEARLY_ALL
        if floor * rows - filled < _ODD_ROWS + _ODD_SHARE * rows or self._chance(filled, rows) > limit:
            return None
        usual = "every row" if self.filled == self.rows else f"{self.filled / self.rows:.0%} of them"
        return f"it has a value in {filled:,} of {rows:,} rows, and used to have one in {usual}"

    def may_miss(self, rows: int) -> bool:
        """Only some rows ever had a value, so this many could all lack one by chance."""
        return self.filled > 0 and self.is_of_some_rows and self._chance(0, rows) > _CHANCE_OF_NONE

    @property
    def is_of_some_rows(self) -> bool:
        return self.filled < _NEARLY_ALL * self.rows

    def _chance(self, filled: int, rows: int) -> float:
        """Of so few or fewer, if these rows are like the earlier ones: Fisher's exact test."""
        all_rows, all_filled = self.rows + rows, self.filled + filled
        return sum(
            exp(_log_ways(rows, some) + _log_ways(self.rows, all_filled - some) - _log_ways(all_rows, all_filled))
            for some in range(max(0, all_filled - self.rows), filled + 1)
        )


def _log_ways(among: int, chosen: int) -> float:
    return lgamma(among + 1) - lgamma(chosen + 1) - lgamma(among - chosen + 1)
