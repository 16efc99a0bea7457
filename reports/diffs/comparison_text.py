"""A comparison of two pages, as a table and as a record."""

from dataclasses import asdict

from analysis.base.measure_names import STRATEGIES
from analysis.detection.comparison import Comparison
from reports.messages.phrases import percent


def strategy_table(comparison: Comparison) -> list[list[str]]:
    larger = max(comparison.old_nodes, comparison.new_nodes)
    rows = [["strategy", "matched", "share", "changes", "change depth", "leaf distance"]]
    for name in STRATEGIES:
        match = getattr(comparison, name)
        sites = f"{match.changes:,}", f"{match.change_depth:.1f}", f"{match.leaf_distance:.1f}"
        rows.append([name, f"{match.matched:,} of {larger:,}", percent(match.share), *sites])
    return rows


def as_record(comparison: Comparison, *, with_edits: bool) -> dict[str, object]:
    """Flat, with the names that a series has."""
    record = {
        name: getattr(comparison, name)
        for name in ("verdict", "severity", "reason", "details", "old_nodes", "new_nodes")
    }
    for name in STRATEGIES:
        record |= {f"{name}_{key}": round(value, 4) for key, value in asdict(getattr(comparison, name)).items()}
    return record | {"edits": [asdict(edit) for edit in comparison.edits]} if with_edits else record
