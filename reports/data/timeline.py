"""A page's series as arrays to plot, broken wherever nothing is known."""

from collections.abc import Iterable
from datetime import UTC, datetime

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.base.verdicts import Verdict

Values = NDArray[np.float64]

# A stretch this many times the usual spacing is a gap. A daily page that misses a weekend has none.
_GAP_FACTOR = 4
# The usual spacing is the median of this many around it, so that a change of schedule is not a run of gaps.
_NEIGHBOURS = 21
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def in_days(moment: datetime) -> float:
    """matplotlib's unit of time."""
    return (moment - _EPOCH).total_seconds() / 86_400


class Timeline:
    def __init__(self, frame: pd.DataFrame, incidents: Iterable[datetime] = ()) -> None:
        self.incidents: Values = np.array([in_days(moment) for moment in incidents], np.float64)
        self._frame = frame
        self.captured: Values = np.asarray((frame["captured_at"] - _EPOCH).dt.total_seconds(), np.float64) / 86_400
        self._good = self._among([verdict for verdict in Verdict if verdict != Verdict.OUTAGE])
        self._gaps = _after_gaps(self.captured)
        self.days: Values = np.insert(self.captured, self._gaps, self.captured[self._gaps])

    @property
    def good_captures(self) -> int:
        return int(self._good.sum())

    def values(self, column: str) -> Values:
        """One for each of `days`: NaN at an outage and in a gap, which breaks a line."""
        measured = self._frame[column].to_numpy(dtype=float, na_value=np.nan)
        return self.spaced(np.where(self._good, measured, np.nan))

    def spaced(self, values: Values) -> Values:
        """From one for each capture, to one for each of `days`."""
        return np.insert(values, self._gaps, np.nan)

    def days_of(self, verdict: Verdict) -> Values:
        """Without the very first capture, which began the first baseline and is no news."""
        return self.captured[self._among([verdict])][verdict is Verdict.FIRST :]

    def _among(self, verdicts: list[Verdict]) -> NDArray[np.bool_]:
        return self._frame["verdict"].isin([verdict.value for verdict in verdicts]).to_numpy(bool)


def lone_points(days: Values, values: Values, shortest: float) -> NDArray[np.bool_]:
    """Where each stretch of line begins that lasts less than `shortest` days, and so would not be seen."""
    edges = np.diff(np.concatenate(([0], np.isfinite(values), [0])))
    starts, ends = np.flatnonzero(edges == 1), np.flatnonzero(edges == -1) - 1
    lone = np.zeros(len(values), dtype=bool)
    lone[starts[days[ends] - days[starts] < shortest]] = True
    return lone


def _after_gaps(days: Values) -> NDArray[np.intp]:
    spacing = pd.Series(np.diff(days))
    usual = spacing.rolling(_NEIGHBOURS, center=True, min_periods=1).median()
    return np.flatnonzero(spacing > _GAP_FACTOR * usual) + 1
