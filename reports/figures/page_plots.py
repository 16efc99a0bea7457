"""The paper's four plots for one page, on one time axis."""

from dataclasses import dataclass

from reports.data.plot_series import PlotName, Series, has_changes, plot_series
from reports.data.timeline import Timeline
from reports.figures.sheet import BOTTOM, LEFT, RIGHT, SMALL_SIZE, Sheet
from reports.figures.styles import MUTED, NODE_STROKES, TOTAL, strategy_dot_sizes, strategy_strokes
from reports.figures.time_plot import TimeAxis, TimePlot, key_to_marks

PLOT_LEFT = LEFT + 50
_TITLE = 26.0
_UNTITLED = 8.0
_DATES = 26.0
_BACKDROP = "#D5D8DC"


@dataclass(frozen=True)
class _Panel:
    title: str  # Empty where it continues the panel above.
    unit: str
    weight: float


_PANELS: dict[PlotName, _Panel] = {
    "node_kinds": _Panel("(a) Nodes by kind", "nodes", 1.2),
    "matched": _Panel("(b) Matched structure nodes", "consecutive", 0.85),
    "cumulative": _Panel("", "cumulative", 0.85),
    "depths": _Panel("(c) Tree depth and change depth", "levels from the root", 1),
    "leaf_distances": _Panel("(d) Leaf distance of the changes", "levels from a leaf", 0.85),
}


def draw_plots(sheet: Sheet, timeline: Timeline, time: TimeAxis) -> None:
    """Fill the rest of the sheet."""
    plots = plot_series(timeline)
    panels = [_PANELS[name] for name in plots]
    between = sum(_TITLE if panel.title else _UNTITLED for panel in panels)
    scale = (BOTTOM - sheet.y - between - _DATES) / sum(panel.weight for panel in panels)
    for name, all_series in plots.items():
        panel = _PANELS[name]
        sheet.y += _TITLE if panel.title else _UNTITLED
        height = panel.weight * scale
        plot = TimePlot(sheet.axes(PLOT_LEFT, sheet.y, RIGHT - PLOT_LEFT, height), timeline, time)
        for series in all_series:
            draw_series(plot, series)
        if name == "leaf_distances" and not has_changes(timeline):
            plot.remark("no change of structure" if timeline.good_captures > 1 else "nothing to compare yet")
        plot.finish(panel.unit, dated=panel is panels[-1])
        if panel.title:
            sheet.text(LEFT, sheet.y - 7, panel.title, size=9, bold=True)
            sheet.legend(plot.handles, sheet.y - 10)
        sheet.y += height
    sheet.text(
        LEFT,
        BOTTOM + 6,
        "Times are UTC. Only changes of structure have dots.",
        size=SMALL_SIZE,
        colour=MUTED,
    )
    if key := key_to_marks(timeline, time):
        sheet.legend(key, BOTTOM + 3.5)


def draw_series(plot: TimePlot, series: Series) -> None:
    stroke = (NODE_STROKES | strategy_strokes() | {"total": TOTAL})[series.style]
    if series.shape == "backdrop":
        plot.area(series.values, _BACKDROP, series.label)
    elif series.shape == "dots":
        plot.dots(series.values, stroke.colour, strategy_dot_sizes()[series.style], series.label)
    else:
        plot.line(series.values, stroke, series.label)
