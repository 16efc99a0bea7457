"""The paper's four plots for one page, on one time axis."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from reports.data.page_summary import NODE_KINDS
from reports.data.timeline import Timeline
from reports.figures.sheet import BOTTOM, LEFT, RIGHT, SMALL_SIZE, Sheet
from reports.figures.styles import MUTED, NODE_STROKES, TOTAL, strategy_dot_sizes, strategy_strokes
from reports.figures.time_plot import TimeAxis, TimePlot, key_to_marks

_PLOT_LEFT = LEFT + 50
_TITLE = 26.0
_UNTITLED = 8.0
_DATES = 26.0


@dataclass(frozen=True)
class _Panel:
    title: str  # Empty where it continues the panel above.
    unit: str
    weight: float
    draw: Callable[[TimePlot], None]


def draw_plots(sheet: Sheet, timeline: Timeline, time: TimeAxis) -> None:
    """Fill the rest of the sheet."""
    panels = _panels()
    between = sum(_TITLE if panel.title else _UNTITLED for panel in panels)
    scale = (BOTTOM - sheet.y - between - _DATES) / sum(panel.weight for panel in panels)
    for panel in panels:
        sheet.y += _TITLE if panel.title else _UNTITLED
        height = panel.weight * scale
        plot = TimePlot(sheet.axes(_PLOT_LEFT, sheet.y, RIGHT - _PLOT_LEFT, height), timeline, time)
        panel.draw(plot)
        plot.finish(panel.unit, dated=panel is panels[-1])
        if panel.title:
            sheet.text(LEFT, sheet.y - 7, panel.title, size=9, bold=True)
            sheet.legend(plot.handles, sheet.y - 10)
        sheet.y += height
    sheet.text(
        LEFT,
        BOTTOM + 6,
        "Times are UTC. Only captures whose structure changed have dots.",
        size=SMALL_SIZE,
        colour=MUTED,
    )
    if key := key_to_marks(timeline, time):
        sheet.legend(key, BOTTOM + 3.5)


def _panels() -> list[_Panel]:
    # Plot (b) has two halves, because consecutive and cumulative matches would often hide each other.
    return [
        _Panel("(a) Nodes by kind", "nodes", 1.2, _node_kinds),
        _Panel("(b) Matched structure nodes", "consecutive", 0.85, partial(_matches, "matched")),
        _Panel("", "cumulative", 0.85, partial(_matches, "cumulative")),
        _Panel("(c) Tree depth and change depth", "levels from the root", 1, _depths),
        _Panel("(d) Leaf distance of the changes", "levels from a leaf", 0.85, _leaf_distances),
    ]


def _node_kinds(plot: TimePlot) -> None:
    kinds = {kind: plot.timeline.values(f"{kind}_nodes") for kind in NODE_KINDS}
    plot.line(np.sum(list(kinds.values()), axis=0), TOTAL, "total")
    for kind, values in kinds.items():
        plot.line(values, NODE_STROKES[kind], kind)


def _matches(measure: str, plot: TimePlot) -> None:
    plot.area(plot.timeline.values("structure_nodes"), "#D5D8DC", "structure nodes")
    for name, stroke in strategy_strokes().items():
        plot.line(plot.timeline.values(f"{name}_{measure}"), stroke, name)


def _depths(plot: TimePlot) -> None:
    plot.line(plot.timeline.values("mean_depth"), NODE_STROKES["structure"], "mean tree depth")
    _change_sites("change_depth", plot)


def _leaf_distances(plot: TimePlot) -> None:
    _change_sites("leaf_distance", plot)
    if not any((plot.timeline.values(f"{name}_changes") > 0).any() for name in strategy_strokes()):
        plot.remark("no change of structure" if plot.timeline.good_captures > 1 else "nothing to compare yet")


def _change_sites(measure: str, plot: TimePlot) -> None:
    """Dots, because each change is an event of its own, and a line through them would be all spikes."""
    sizes = strategy_dot_sizes()
    for name, stroke in strategy_strokes().items():
        changed = plot.timeline.values(f"{name}_changes") > 0
        values = np.where(changed, plot.timeline.values(f"{name}_{measure}"), np.nan)
        plot.dots(values, stroke.colour, sizes[name], name)
