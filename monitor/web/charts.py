"""The geometry of the plots, sparklines and calendar. They are drawn as SVG, which takes the theme's colours."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby
from math import floor, isnan, log10
from typing import TYPE_CHECKING

from analysis.base.verdicts import Verdict
from snapshots.tables.incidents import Incident
from snapshots.tables.series import SeriesRow

if TYPE_CHECKING:
    from reports.data.plot_series import PlotName, Series

# A plot's box, which the browser stretches. charts.html has the same numbers.
_WIDTH, _HEIGHT = 1000, 100
_TITLES: "dict[PlotName, str]" = {
    "node_kinds": "Nodes by kind",
    "matched": "Matched with the capture before",
    "cumulative": "Matched with the baseline",
    "depths": "Tree depth and change depth",
    "leaf_distances": "Leaf distance of the changes",
}
_WORST_FIRST = (Verdict.MAJOR, Verdict.OUTAGE, Verdict.MINOR, Verdict.FIRST, Verdict.CONTENT, Verdict.UNCHANGED, None)
_NOTABLE = (Verdict.MAJOR, Verdict.OUTAGE)
_WEEKS = 53

_Point = tuple[float, float]


@dataclass(frozen=True)
class Trace:
    label: str
    style: str
    path: str


@dataclass(frozen=True)
class Plot:
    title: str
    top: float
    traces: list[Trace]


@dataclass(frozen=True)
class Plots:
    """Places along the time axis are percentages."""

    plots: list[Plot]
    dates: list[tuple[float, str]]
    verdicts: list[tuple[float, SeriesRow]]
    incidents: list[tuple[float, Incident]]


@dataclass(frozen=True)
class Day:
    day: date
    checks: int
    worst: SeriesRow | None


def plots_of(rows: Sequence[SeriesRow], incidents: Iterable[Incident]) -> Plots | None:
    """The report's four plots. None until there is a good capture."""
    from reports.data.dataframes import series_frame
    from reports.data.plot_series import plot_series
    from reports.data.timeline import Timeline, in_days

    if not rows or not (timeline := Timeline(series_frame(rows))).good_captures:
        return None
    first, last = rows[0]["captured_at"], rows[-1]["captured_at"]
    start, length = in_days(first), in_days(last) - in_days(first)

    def place(days: float) -> float:
        return round(1 + 98 * (days - start) / length, 1) if length else 50

    places = [place(days) for days in timeline.days.tolist()]
    notable = {place(in_days(row["captured_at"])): row for row in rows if row["verdict"] in _NOTABLE}
    return Plots(
        [_plot(_TITLES[name], places, series) for name, series in plot_series(timeline).items()],
        [(place(in_days(moment)), label) for moment, label in _dates(first, last)],
        list(notable.items()),
        [(place(in_days(one.noticed_at)), one) for one in incidents if first <= one.noticed_at <= last],
    )


def sparkline(rows: Sequence[SeriesRow]) -> tuple[str, list[tuple[float, str]]]:
    """The path of the page's size in a box of 100 by 24, and the places of its major changes and outages."""
    places = [round(100 * at / max(len(rows) - 1, 1), 1) for at in range(len(rows))]
    sizes = [(x, size) for x, row in zip(places, rows, strict=True) if (size := row["structure_nodes"])]
    low, high = min((size for _, size in sizes), default=0), max((size for _, size in sizes), default=1)
    spread = max(high - low, high / 10)  # A node more or less should not look like a redesign.
    path = _line([(x, 12 - 18 * (size - (low + high) / 2) / spread) for x, size in sizes])
    return path, [(x, row["verdict"]) for x, row in zip(places, rows, strict=True) if row["verdict"] in _NOTABLE]


def calendar(rows: Sequence[SeriesRow]) -> list[list[Day]]:
    """The year up to the last capture, as weeks from Monday."""
    by_day: dict[date, list[SeriesRow]] = defaultdict(list)
    for row in rows:
        by_day[row["captured_at"].date()].append(row)
    if not by_day:
        return []
    last = max(by_day).toordinal()
    first = max(last - max(by_day).weekday() - 7 * (_WEEKS - 1), 1)
    days = [
        Day(day, len(by_day[day]), min(by_day[day], key=lambda row: _WORST_FIRST.index(row["verdict"]), default=None))
        for day in map(date.fromordinal, range(first, last + 1))
    ]
    return [days[at : at + 7] for at in range(0, len(days), 7)]


def _plot(title: str, places: list[float], all_series: "list[Series]") -> Plot:
    columns: list[list[float]] = [series.values.tolist() for series in all_series]
    highest = max((value for values in columns for value in values if not isnan(value)), default=0)
    unit = 10 ** floor(log10(highest := max(highest, 2)))
    top = next(step * unit for step in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if step * unit >= highest)
    drawn = []
    for series, values in zip(all_series, columns, strict=True):
        points = [(x * _WIDTH / 100, _HEIGHT * (1 - value / top)) for x, value in zip(places, values, strict=True)]
        runs = [list(run) for gap, run in groupby(points, lambda point: isnan(point[1])) if not gap]
        if series.shape == "dots":
            runs = [[(x, round(y))] for run in runs for x, y in run]
        style = {"line": series.style, "dots": f"dots {series.style}", "backdrop": "backdrop"}[series.shape]
        drawn.append(Trace(series.label, style, "".join(dict.fromkeys(_line(_thinned(run)) for run in runs))))
    return Plot(title, top, drawn)


def _thinned(points: list[_Point]) -> list[_Point]:
    """Of those at one place, the highest and the lowest, so that a long history draws as fast as a short one."""
    columns = (list(same) for _, same in groupby(points, lambda point: point[0]))
    return [point for same in columns for point in sorted({min(same), max(same)}, key=same.index)]


def _line(points: Sequence[_Point]) -> str:
    """A stroke of no length is drawn as a dot."""
    return "M" + " ".join(f"{x:.0f},{y:.1f}" for x, y in points) + "h0" if points else ""


def _dates(first: datetime, last: datetime) -> list[tuple[datetime, str]]:
    span = last - first
    form = "%b %Y" if span > timedelta(days=180) else "%d %b" if span > timedelta(days=3) else "%d %b %H:%M"
    steps = 3 if span > timedelta(days=3) else 1
    return [
        (moment, moment.strftime(form)) for moment in sorted({first + span * at / steps for at in range(steps + 1)})
    ]
