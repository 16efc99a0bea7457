"""What each of a page's plots shows. The PDF and the dashboard both draw these, each with its own titles and styles."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from analysis.base.measure_names import STRATEGIES
from reports.data.page_summary import NODE_KINDS
from reports.data.timeline import Timeline, Values

PlotName = Literal["node_kinds", "matched", "cumulative", "depths", "leaf_distances"]


@dataclass(frozen=True)
class Series:
    label: str
    shape: Literal["line", "backdrop", "dots"]
    style: str  # "total", a kind of node or a strategy, which has the same look in every plot.
    values: Values  # One for each of the timeline's days.


def plot_series(timeline: Timeline) -> dict[PlotName, list[Series]]:
    """The plots from top to bottom, and in each the series from back to front."""
    depth = Series("mean tree depth", "line", "structure", timeline.values("mean_depth"))
    return {
        "node_kinds": _node_kinds(timeline),
        # Two plots, because consecutive and cumulative matches would often hide each other.
        "matched": _matches(timeline, "matched"),
        "cumulative": _matches(timeline, "cumulative"),
        "depths": [depth, *_change_sites(timeline, "change_depth")],
        "leaf_distances": _change_sites(timeline, "leaf_distance"),
    }


def has_changes(timeline: Timeline) -> bool:
    return any(_changed(timeline, name).any() for name in STRATEGIES)


def _node_kinds(timeline: Timeline) -> list[Series]:
    kinds = [Series(kind, "line", kind, timeline.values(f"{kind}_nodes")) for kind in NODE_KINDS]
    return [Series("total", "line", "total", np.sum([kind.values for kind in kinds], axis=0)), *kinds]


def _matches(timeline: Timeline, measure: str) -> list[Series]:
    lines = [Series(name, "line", name, timeline.values(f"{name}_{measure}")) for name in STRATEGIES]
    return [Series("structure nodes", "backdrop", "structure", timeline.values("structure_nodes")), *lines]


def _change_sites(timeline: Timeline, measure: str) -> list[Series]:
    """Dots, because each change is an event of its own, and a line through them would be all spikes."""
    return [
        Series(name, "dots", name, np.where(_changed(timeline, name), timeline.values(f"{name}_{measure}"), np.nan))
        for name in STRATEGIES
    ]


def _changed(timeline: Timeline, strategy: str) -> NDArray[np.bool_]:
    return timeline.values(f"{strategy}_changes") > 0
