"""The paper's two strategies, strict and flexible. Both pair children by position."""

from dataclasses import dataclass
from statistics import fmean

from analysis.tree import Node, StructureTree


@dataclass(frozen=True)
class Match:
    """How much of two trees one strategy matched, and where it found them to differ."""

    matched: int
    share: float  # Of the larger tree's structure nodes.
    changes: int
    change_depth: float
    leaf_distance: float

    @classmethod
    def of(cls, old: StructureTree, new: StructureTree, matched: int, sites: list[tuple[Node, Node]]) -> "Match":
        return cls(
            matched=matched,
            share=matched / max(len(old.nodes), len(new.nodes)),
            changes=len(sites),
            change_depth=fmean(after.depth for _, after in sites) if sites else 0.0,
            leaf_distance=fmean(max(before.height, after.height) for before, after in sites) if sites else 0.0,
        )


def strict(old: StructureTree, new: StructureTree) -> Match:
    return _walk(old, new, forgive_length=False)


def flexible(old: StructureTree, new: StructureTree) -> Match:
    return _walk(old, new, forgive_length=True)


def _walk(old: StructureTree, new: StructureTree, *, forgive_length: bool) -> Match:
    matched = 0
    sites: list[tuple[Node, Node]] = []
    pending = [(old.root, new.root)]
    while pending:
        before, after = pair = pending.pop()
        if before.shape == after.shape:
            matched += before.size
        elif before.tag != after.tag:
            sites.append(pair)
        else:
            matched += 1
            same_length = len(before.children) == len(after.children)
            if not same_length:
                sites.append(pair)
            if same_length or forgive_length:
                pending.extend(zip(before.children, after.children, strict=False))
    return Match.of(old, new, matched, sites)
