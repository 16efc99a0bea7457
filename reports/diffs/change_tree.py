"""The edits as a tree for a terminal: each under the element that it happened in."""

from dataclasses import dataclass, field

from analysis.base.plain_text import counted
from analysis.diff.alignment import Alignment
from analysis.diff.edit_text import name
from analysis.diff.edits import Change, Kind
from analysis.dom.tree import Node

_SIGNS = {Kind.INSERTED: "+", Kind.GREW: "+", Kind.DELETED: "-", Kind.SHRANK: "-", Kind.MOVED: ">"}
_LONGEST_RUN = 4
_DEEPEST_INDENT = 12


@dataclass
class _Branch:
    edits: list[str] = field(default_factory=list)
    below: dict[Node, "_Branch"] = field(default_factory=dict)


def change_tree(alignment: Alignment, most: int | None) -> list[str]:
    """With `most`, only that many of the largest edits."""
    root = _Branch()
    for edit_group in alignment.edit_groups[:most]:
        change, branch = edit_group.changes[0], root
        place = _place(alignment, change)
        for node in [*reversed(list(place.ancestors())), place]:
            branch = branch.below.setdefault(node, _Branch())
        branch.edits.append(f"{_SIGNS.get(change.kind, '~')} {edit_group.edit.description}")
    lines = _draw(root)
    if hidden := len(alignment.edit_groups) - len(alignment.edit_groups[:most]):
        lines.append(f"and {counted(hidden, 'smaller edit')}; --all shows them")
    return lines


def _place(alignment: Alignment, change: Change) -> Node:
    """Where it shows in the new tree."""
    if change.kind in (Kind.GREW, Kind.SHRANK):
        return change.node
    if change.new is None:
        return next(filter(None, map(alignment.mapping.new_of, change.node.ancestors())))
    top = change.others[0] if change.kind is Kind.WRAPPED else change.new
    return top.parent or top


def _draw(root: _Branch) -> list[str]:
    lines = []
    pending = [(node, branch, 0) for node, branch in root.below.items()]
    while pending:
        node, branch, depth = pending.pop()
        run = [name(node)]
        while len(branch.below) == 1 and not branch.edits:
            ((node, branch),) = branch.below.items()
            run.append(name(node))
        indent = "│ " * min(depth, _DEEPEST_INDENT)
        lines.append(indent + " > ".join(run if len(run) <= _LONGEST_RUN else [run[0], "…", *run[-2:]]))
        lines += [f"{indent}│ {edit}" for edit in branch.edits]
        pending += [(inner, branch.below[inner], depth + 1) for inner in sorted(branch.below, key=lambda n: -n.index)]
    return lines
