"""The geometry of the plots and sparklines. They are drawn as SVG, which takes the theme's colours."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import groupby
from math import floor, isnan, log10
from typing import TYPE_CHECKING, NamedTuple

from flask import url_for

from analysis.base.plain_text import one_line
from analysis.base.secrets import hide
from analysis.base.times import format_time
from reports.data.scraper_history import ScraperHistory
from snapshots.tables.incidents import Incident
from snapshots.tables.series import SeriesRow

if TYPE_CHECKING:
    from reports.data.plot_series import PlotName

CHANGES = ("major", "minor", "accepted", "first")
# A plot's box, which the browser stretches. charts.html has the same numbers.
_WIDTH, _HEIGHT = 1000, 100
_TITLES: "dict[PlotName, str]" = {
    "node_kinds": "Nodes by kind",
    "matched": "Matched with the capture before",
    "cumulative": "Matched with the baseline",
    "depths": "Tree depth and change depth",
    "leaf_distances": "Leaf distance of the changes",
}
_NOTABLE = ("major", "outage", "accepted")
_STOPS_PER_PERCENT = 3
_MOST_FIELDS = 40

_Point = tuple[float, float]


class _Line(NamedTuple):
    label: str
    style: str
    values: list[float]


class Stop(NamedTuple):
    """A moment that can be pointed at, tapped or stepped to. Places along the time axis are percentages."""

    x: float
    text: str
    url: str = ""
    mark: str = ""  # Set if it is flagged on the plots.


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
    readings: list[str]  # Its values at each stop.
    usual: tuple[float, float] | None = None  # The least and the most that a scraper's good runs have had.


@dataclass(frozen=True)
class Plots:
    plots: list[Plot]
    dates: list[tuple[float, str]]
    stops: list[Stop]
    incidents: list[tuple[float, Incident]]


def with_marks(rows: Iterable[SeriesRow], accepted: Collection[int]) -> list[SeriesRow]:
    """Accepting a redesign turns its verdict into `first`, and its `mark` keeps it in sight."""
    return [row | {"mark": "accepted" if row["capture_id"] in accepted else row["verdict"]} for row in rows]


def capture_url(page_id: int, row: SeriesRow) -> str:
    if row["mark"] in ("major", "minor", "accepted"):
        return url_for("changes.show", page_id=page_id, new=row["capture_id"])
    return url_for("captures.show", capture_id=row["capture_id"])


def page_plots(page_id: int, rows: Sequence[SeriesRow], incidents: Iterable[Incident]) -> Plots | None:
    """The report's plots. None until there is a good capture."""
    import numpy as np

    from reports.data.dataframes import series_frame
    from reports.data.plot_series import plot_series
    from reports.data.timeline import Timeline

    if not rows or not (timeline := Timeline(series_frame(rows))).good_captures:
        return None
    # A gap has no capture, and takes the time of the one after it.
    numbers = timeline.spaced(np.arange(len(rows), dtype=float)).tolist()
    own = [rows[int(numbers[at + 1] if isnan(number) else number)] for at, number in enumerate(numbers)]
    axis = _Axis(rows[0]["captured_at"], rows[-1]["captured_at"])
    places = [axis.place(row["captured_at"]) for row in own]
    kept = _stopping_places(places, [row["mark"] in _NOTABLE for row in own])
    stops = [_capture_stop(page_id, places[at], own[at]) for at in kept]
    shapes = {"line": "{}", "dots": "dots {}", "backdrop": "backdrop"}
    plots = [
        _plot(
            _TITLES[name],
            places,
            kept,
            [_Line(s.label, shapes[s.shape].format(s.style), s.values.tolist()) for s in some],
        )
        for name, some in plot_series(timeline).items()
    ]
    return axis.around(plots, stops, incidents)


def scraper_plots(history: ScraperHistory, incidents: Iterable[Incident]) -> Plots | None:
    """Each field has a plot of its own, as most of them would lie on one another at 100%."""
    if not history.times:
        return None
    axis = _Axis(history.times[0], history.times[-1])
    places = [axis.place(moment) for moment in history.times]
    kept = _stopping_places(places, history.is_broken)
    stops = [
        Stop(places[at], f"{_minute(history.times[at])}, {mark or 'ok'}", mark=mark)
        for at in kept
        for mark in ["broken" * history.is_broken[at]]
    ]

    def with_range(title: str, line: _Line, least_top: float = 2) -> Plot:
        good = [value for value, is_broken in zip(line.values, history.is_broken, strict=True) if not is_broken]
        return replace(_plot(title, places, kept, [line], least_top), usual=(min(good), max(good)) if good else None)

    plots = [with_range("Items", _Line("items", "flexible", list(map(float, history.items))))]
    for name, rates in list(history.fill_rates.items())[:_MOST_FIELDS]:
        plots.append(with_range(name, _Line("% filled", "script", rates), 100))
    return axis.around(plots, stops, incidents)


def sparkline(rows: Sequence[SeriesRow]) -> tuple[str, list[tuple[float, str]]]:
    """The path of the page's size in a box of 100 by 24, and the places of its major changes and outages."""
    places = [round(100 * at / max(len(rows) - 1, 1), 1) for at in range(len(rows))]
    sizes = [(x, size) for x, row in zip(places, rows, strict=True) if (size := row["structure_nodes"])]
    low, high = min((size for _, size in sizes), default=0), max((size for _, size in sizes), default=1)
    spread = max(high - low, high / 10)  # A node more or less should not look like a redesign.
    path = _line([(x, 12 - 18 * (size - (low + high) / 2) / spread) for x, size in sizes])
    return path, [(x, row["verdict"]) for x, row in zip(places, rows, strict=True) if row["verdict"] in _NOTABLE]


class _Axis(NamedTuple):
    first: datetime
    last: datetime

    def place(self, moment: datetime) -> float:
        return round(1 + 98 * ((moment - self.first) / (self.last - self.first)), 1) if self.first < self.last else 50

    def around(self, plots: list[Plot], stops: list[Stop], incidents: Iterable[Incident]) -> Plots:
        dates = [(self.place(moment), label) for moment, label in _dates(self.first, self.last)]
        begun = [(self.place(one.noticed_at), one) for one in incidents if self.first <= one.noticed_at <= self.last]
        return Plots(plots, dates, stops, begun)


def _stopping_places(places: list[float], is_notable: list[bool]) -> list[int]:
    """Of those that are too close to tell apart, the last that is notable, or else the last."""
    near = groupby(range(len(places)), lambda at: round(places[at] * _STOPS_PER_PERCENT))
    return [max(some, key=lambda at: (is_notable[at], at)) for _, some in near]


def _capture_stop(page_id: int, x: float, row: SeriesRow) -> Stop:
    mark = row["mark"] if row["mark"] in _NOTABLE else ""
    reason = (
        "accepted as the new normal"
        if mark == "accepted"
        else f"{row['verdict']}: {one_line(hide(row['reason'] or ''), 160)}"
    )
    return Stop(x, f"{_minute(row['captured_at'])}, {reason}", capture_url(page_id, row), mark)


def _minute(moment: datetime) -> str:
    return format_time(moment)[:16].replace("T", " ")


def _plot(title: str, places: list[float], stops: list[int], lines: list[_Line], least_top: float = 2) -> Plot:
    highest = max([least_top, *(value for line in lines for value in line.values if not isnan(value))])
    unit = 10 ** floor(log10(highest))
    top = next(step * unit for step in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if step * unit >= highest)
    drawn = []
    for label, style, values in lines:
        points = [(x * _WIDTH / 100, _HEIGHT * (1 - value / top)) for x, value in zip(places, values, strict=True)]
        runs = [list(run) for gap, run in groupby(points, lambda point: isnan(point[1])) if not gap]
        if style.startswith("dots"):
            runs = [[(x, round(y))] for run in runs for x, y in run]
        drawn.append(Trace(label, style, "".join(dict.fromkeys(_line(_thinned(run)) for run in runs))))
    readings = [
        ", ".join(f"{round(line.values[at], 1):,g} {line.label}" for line in lines if not isnan(line.values[at]))
        for at in stops
    ]
    return Plot(title, top, drawn, readings)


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
