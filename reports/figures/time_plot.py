"""One plot against time, with the report's range and the notable verdicts marked on it."""

from dataclasses import dataclass
from datetime import UTC

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from reports.data.timeline import Timeline, Values, lone_points
from reports.figures.sheet import SMALL_SIZE
from reports.figures.styles import INCIDENT_MARK, MARKS, MUTED, RANGE_BAND, Stroke

# Dots closer than this share of the axis fall on one another, and drawing both would only swell the PDF.
_RESOLUTION = 1 / 1000
# For ticks that are years, months, days, hours, minutes or seconds apart. The defaults label a day with a bare number.
_DATE_FORMATS = (
    ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"],  # A tick.
    ["", "%Y", "%Y", "%Y", "%Y-%m-%d", "%Y-%m-%d"],  # The note at the end of the axis.
    ["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"],  # A tick that begins the next larger unit.
)


@dataclass(frozen=True)
class TimeAxis:
    """All in days."""

    start: float
    end: float
    band: tuple[float, float] | None  # The report's range, unless it holds the whole history or is off the axis.

    @classmethod
    def around(cls, timeline: Timeline, since: float, until: float) -> "TimeAxis":
        first, last = timeline.captured[0], timeline.captured[-1]
        # A range that runs on long after the last capture would squeeze the history into a corner.
        end = until if until - last <= (last - first) / (1 if last < since else 4) else last
        margin = max((end - first) * 0.015, 1 / 1440) if end > first else 2
        return cls(first - margin, end + margin, (since, min(until, end + margin)) if first < since <= end else None)

    @property
    def step(self) -> float:
        return (self.end - self.start) * _RESOLUTION


class TimePlot:
    def __init__(self, axes: Axes, timeline: Timeline, time: TimeAxis) -> None:
        self.axes, self.timeline, self._time = axes, timeline, time
        self.handles: list[Artist] = []
        self._highest = 1.0

    def line(self, values: Values, stroke: Stroke, label: str) -> None:
        days = self.timeline.days
        style = {"color": stroke.colour, "linewidth": stroke.width, "linestyle": stroke.dashes, "label": label}
        self.handles += self.axes.plot(days, values, solid_capstyle="round", **style)  # type: ignore[arg-type]
        lone = lone_points(days, values, 3 * self._time.step)
        self._scatter(days[lone], values[lone], stroke.colour, stroke.width * 1.5 + 1)
        self._note_height(values)

    def area(self, values: Values, colour: str, label: str) -> None:
        """A backdrop. Its outline shows a lone capture, which has no width to fill."""
        days = self.timeline.days
        self.handles.append(self.axes.fill_between(days, values, color=colour, linewidth=0.8, label=label))
        self._note_height(values)

    def dots(self, values: Values, colour: str, size: float, label: str) -> None:
        self._note_height(values)
        known = np.isfinite(values)
        dots = self._scatter(self.timeline.days[known], values[known], colour, size)
        dots.set_label(label)
        self.handles.append(dots)

    def remark(self, text: str) -> None:
        self.axes.text(0.5, 0.6, text, transform=self.axes.transAxes, ha="center", size=SMALL_SIZE, color=MUTED)

    def finish(self, unit: str, *, dated: bool) -> None:
        axes = self.axes
        self._mark_verdicts()
        self._mark_incidents()
        if band := self._time.band:
            start = min(band[0], band[1] - 4 * self._time.step)  # Wide enough to see in years of history.
            axes.axvspan(start, band[1], color=RANGE_BAND, linewidth=0, zorder=0.8)
        axes.set_xlim(self._time.start, self._time.end)
        axes.set_ylim(-0.05 * self._highest, 1.16 * self._highest)
        axes.set_ylabel(unit, fontsize=SMALL_SIZE)
        axes.yaxis.set_label_coords(-0.085, 0.5)
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        self._date(dated)

    def _date(self, labelled: bool) -> None:
        locator = AutoDateLocator(tz=UTC, minticks=3, maxticks=9)  # type: ignore[no-untyped-call, unused-ignore]
        formatter = ConciseDateFormatter(locator, UTC, *_DATE_FORMATS)  # type: ignore[no-untyped-call, unused-ignore]
        self.axes.xaxis.set_major_locator(locator)
        self.axes.xaxis.set_major_formatter(formatter)
        self.axes.tick_params(labelbottom=labelled)
        self.axes.xaxis.get_offset_text().set(fontsize=SMALL_SIZE, visible=labelled)

    def _mark_verdicts(self) -> None:
        along_top = self.axes.get_xaxis_transform()
        for verdict, mark in MARKS.items():
            days = self.timeline.days_of(verdict)
            days = days[np.unique(np.round(days / self._time.step), return_index=True)[1]]
            (symbols,) = self.axes.plot(days, np.full(len(days), 0.975), mark.symbol, color=mark.colour)
            symbols.set(transform=along_top, markersize=4, markeredgewidth=0.9, clip_on=False, gid=verdict.value)
            if mark.with_rule:
                self.axes.vlines(days, 0, 0.975, transform=along_top, color=mark.colour, linewidth=0.6, zorder=1.8)

    def _mark_incidents(self) -> None:
        days = self.timeline.incidents
        days = days[(days >= self._time.start) & (days <= self._time.end)]
        rings = _rings()
        rings.set_data(days, np.full(len(days), 0.975))
        rings.set(transform=self.axes.get_xaxis_transform(), clip_on=False, gid="incident")
        self.axes.add_line(rings)

    def _scatter(self, days: Values, values: Values, colour: str, size: float) -> Line2D:
        cells = np.round([days / self._time.step, values / values.max(initial=1) / (4 * _RESOLUTION)])
        kept = np.unique(cells, axis=1, return_index=True)[1]
        return self.axes.plot(days[kept], values[kept], "o", color=colour, markersize=size, markeredgewidth=0)[0]

    def _note_height(self, values: Values) -> None:
        self._highest = float(np.nanmax(values, initial=self._highest))


def key_to_marks(timeline: Timeline, time: TimeAxis) -> list[Artist]:
    handles: list[Artist] = [Patch(color=RANGE_BAND, linewidth=0, label="range of this report")] if time.band else []
    for verdict, mark in MARKS.items():
        if len(timeline.days_of(verdict)):
            handles.append(Line2D([], [], ls="", marker=mark.symbol, color=mark.colour, ms=4, label=mark.label))
    return [*handles, _rings()] if len(timeline.incidents) else handles


def _rings() -> Line2D:
    mark = INCIDENT_MARK
    return Line2D([], [], ls="", marker=mark.symbol, color=mark.colour, ms=9, mfc="none", mew=0.9, label=mark.label)
