"""A page's worst verdict on each day, as weeks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from snapshots.tables.series import SeriesRow

_WORST_FIRST = ("major", "accepted", "outage", "first", "minor", "content", "unchanged", None)
_WEEKS = 53


@dataclass(frozen=True)
class Day:
    day: date
    checks: int
    worst: SeriesRow | None


def years_of(rows: Sequence[SeriesRow]) -> list[int]:
    """None unless the history is longer than one calendar shows."""
    is_long = rows and (rows[-1]["captured_at"] - rows[0]["captured_at"]).days >= 7 * (_WEEKS - 1)
    return sorted({row["captured_at"].year for row in rows}) if is_long else []


def weeks_of(rows: Sequence[SeriesRow], year: int) -> list[list[Day]]:
    """From Monday. Of that year, or with 0 of the year up to the last capture."""
    by_day: dict[date, list[SeriesRow]] = defaultdict(list)
    for row in rows:
        by_day[row["captured_at"].date()].append(row)
    if not by_day:
        return []
    last = date(year, 12, 31) if year else max(by_day)
    first = date(year, 1, 1) if year else date.fromordinal(max(last.toordinal() - 7 * (_WEEKS - 1), 1))
    days = [
        Day(day, len(by_day[day]), min(by_day[day], key=lambda row: _WORST_FIRST.index(row["mark"]), default=None))
        for day in map(date.fromordinal, range(first.toordinal() - first.weekday(), last.toordinal() + 1))
    ]
    return [days[at : at + 7] for at in range(0, len(days), 7)]
