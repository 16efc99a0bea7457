"""The names of the numbers in a row of a series. Importing this loads no parser."""

STRATEGIES = ("strict", "flexible", "aligned")
TREE_COLUMNS = ("structure_nodes", "content_nodes", "style_nodes", "script_nodes", "mean_depth")
COMPARISON_COLUMNS = tuple(
    f"{strategy}_{measure}"
    for strategy in STRATEGIES
    for measure in ("matched", "cumulative", "changes", "change_depth", "leaf_distance")
)
COLUMNS = TREE_COLUMNS + COMPARISON_COLUMNS

Measures = dict[str, int | float]
