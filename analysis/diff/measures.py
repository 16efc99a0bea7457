"""The numbers of one row of a series."""

from analysis.base.measure_names import STRATEGIES, TREE_COLUMNS, Measures
from analysis.diff.alignment import Alignment, align
from analysis.diff.positional_strategies import Match, both
from analysis.dom.tree import StructureTree


def matches(alignment: Alignment) -> dict[str, Match]:
    """Each strategy's, for the two aligned trees."""
    old, new = alignment.mapping.old, alignment.mapping.new
    return dict(zip(STRATEGIES, (*both(old, new), alignment.match), strict=True))


def tree_measures(tree: StructureTree) -> Measures:
    values = (len(tree), tree.content_nodes, tree.style_nodes, tree.script_nodes, round(tree.mean_depth, 4))
    return dict(zip(TREE_COLUMNS, values, strict=True))


def consecutive_measures(alignment: Alignment) -> Measures:
    return _columns(matches(alignment))


def unchanged_measures(measures: Measures) -> Measures:
    """Those of the same tree again."""
    return measures | _columns(dict.fromkeys(STRATEGIES, Match(int(measures["structure_nodes"]), 1.0, 0, 0.0, 0.0)))


def cumulative_measures(first: StructureTree, tree: StructureTree) -> Measures:
    matched = *(match.matched for match in both(first, tree)), align(first, tree).mapping.matched
    return {f"{name}_cumulative": number for name, number in zip(STRATEGIES, matched, strict=True)}


def _columns(found: dict[str, Match]) -> Measures:
    measures: Measures = {}
    for name, match in found.items():
        measures[f"{name}_matched"] = match.matched
        measures[f"{name}_changes"] = match.changes
        measures[f"{name}_change_depth"] = round(match.change_depth, 4)
        measures[f"{name}_leaf_distance"] = round(match.leaf_distance, 4)
    return measures
