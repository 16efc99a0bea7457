"""The numbers of one row of a series."""

from analysis.positional import Match, flexible, strict
from analysis.tree import StructureTree

STRATEGIES = {"strict": strict, "flexible": flexible, "aligned": flexible}
TREE_COLUMNS = ("structure_nodes", "content_nodes", "style_nodes", "script_nodes", "mean_depth")
COMPARISON_COLUMNS = tuple(
    f"{strategy}_{measure}"
    for strategy in STRATEGIES
    for measure in ("matched", "cumulative", "changes", "change_depth", "leaf_distance")
)
COLUMNS = TREE_COLUMNS + COMPARISON_COLUMNS

Measures = dict[str, float]


def tree_measures(tree: StructureTree) -> Measures:
    values = (len(tree.nodes), tree.content_nodes, tree.style_nodes, tree.script_nodes, round(tree.mean_depth, 4))
    return dict(zip(TREE_COLUMNS, values, strict=True))


def consecutive_measures(matches: dict[str, Match]) -> Measures:
    measures: Measures = {}
    for name, match in matches.items():
        measures[f"{name}_matched"] = match.matched
        measures[f"{name}_changes"] = match.changes
        measures[f"{name}_change_depth"] = round(match.change_depth, 4)
        measures[f"{name}_leaf_distance"] = round(match.leaf_distance, 4)
    return measures


def cumulative_measures(first: StructureTree, tree: StructureTree) -> Measures:
    return {f"{name}_cumulative": strategy(first, tree).matched for name, strategy in STRATEGIES.items()}
