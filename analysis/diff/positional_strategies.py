"""The paper's two strategies, strict and flexible. Both pair children by position."""

from dataclasses import dataclass
from statistics import fmean

from analysis.dom.tree import StructureTree
from analysis.dom.tree_arrays import Columns

# A node of the old tree and one of the new, by their indexes.
_Pair = tuple[int, int]


@dataclass(frozen=True)
class Match:
    """How much of two trees one strategy matched, and where it found them to differ."""

    matched: int
    share: float  # Of the larger tree's structure nodes.
    changes: int
    change_depth: float
    leaf_distance: float

    @classmethod
    def of(cls, matched: int, larger: int, sites: list[tuple[int, int]]) -> "Match":
        """Each site is its depth and its height."""
        return cls(
            matched=matched,
            share=matched / larger,
            changes=len(sites),
            change_depth=fmean([depth for depth, _ in sites]) if sites else 0.0,
            leaf_distance=fmean([height for _, height in sites]) if sites else 0.0,
        )


def both(old: StructureTree, new: StructureTree) -> tuple[Match, Match]:
    """Strict and flexible, which goes on from where strict stops."""
    walk = _Walk(old.columns, new.columns)
    forgiven = walk.follow([(0, 0)])
    strict = walk.match
    while forgiven:
        forgiven = walk.follow(forgiven)
    return strict, walk.match


class _Walk:
    def __init__(self, old: Columns, new: Columns) -> None:
        self._old, self._new = old, new
        self._matched = 0
        self._sites: list[_Pair] = []

    @property
    def match(self) -> Match:
        old, new = self._old, self._new
        sites = [(new.depths[after], max(old.height(before), new.height(after))) for before, after in self._sites]
        return Match.of(self._matched, max(len(old), len(new)), sites)

    def follow(self, pending: list[_Pair]) -> list[_Pair]:
        """As far as strict goes. The pairs of children under the sites where it stopped are returned."""
        old, new = self._old, self._new
        forgiven: list[_Pair] = []
        while pending:
            before, after = pair = pending.pop()
            if old.tags[before] != new.tags[after]:
                self._sites.append(pair)
            elif (size := old.sizes[before]) == new.sizes[after] and (
                size == 1 or old.shape(before) == new.shape(after)
            ):
                self._matched += size
            else:
                self._matched += 1
                olds, news = old.children(before), new.children(after)
                if len(olds) != len(news):
                    self._sites.append(pair)
                (pending if len(olds) == len(news) else forgiven).extend(zip(olds, news, strict=False))
        return forgiven
