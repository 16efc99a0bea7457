"""How likely it is that two nodes are the same part of a page, by their names and by what they hold."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, product
from operator import attrgetter

from analysis.dom.tree import Node, StructureTree

# A large subtree is judged by its start and its end, which keeps the whole alignment near-linear.
_SAMPLED_NODES = 300
_DEEPEST_WRAPPING = 6
_CHILDREN_TRIED = 6
# Between equals, the reading with fewer wrappers is the likelier.
_COST_OF_A_LEVEL = 0.03
_BY_SIZE = attrgetter("size")


@dataclass(frozen=True, slots=True)
class _Holdings:
    texts: set[str]
    labels: set[str]
    shapes: set[int]
    children: set[int]  # Their forms and shapes.
    child_labels: set[str]


class Likeness:
    def __init__(self, old: StructureTree, new: StructureTree) -> None:
        self._old, self._new = old, new
        self._holdings: dict[Node, _Holdings] = {}
        self._known: dict[tuple[int, int], float] = {}

    def best_pair(self, olds: list[Node], news: list[Node]) -> tuple[float, Node, Node]:
        """One of the two may be a descendant of those given. The earliest pair wins a tie."""
        best = -1.0, olds[0], news[0]
        for old, new in product(olds, news):
            if _at_most(old, new) > best[0] and (likeness := self.of(old, new)) > best[0]:
                best = likeness, old, new
        if best[0] >= 1 - _COST_OF_A_LEVEL:
            return best
        deep_olds, deep_news = ([found for node in nodes for found in _wrapped_in(node)] for nodes in (olds, news))
        candidates = chain(
            ((old, new, levels) for old in olds for new, levels in deep_news),
            ((old, new, levels) for new in news for old, levels in deep_olds),
        )
        for old, new, levels in candidates:
            if old.tag == new.tag and _at_most(old, new) - levels * _COST_OF_A_LEVEL > best[0]:
                # A scrap that happens to match is no reason to take a large node for a wrapper.
                support = _support(old, new, olds, news)
                likeness = support and self.of(old, new) * support - levels * _COST_OF_A_LEVEL
                if likeness > best[0]:
                    best = likeness, old, new
        return best

    def of(self, old: Node, new: Node) -> float:
        """From 0 to 1."""
        if old.form == new.form:
            return 1.0
        key = old.index, new.index
        if key not in self._known:
            self._known[key] = self._weigh(old, new)
        return self._known[key]

    def _weigh(self, old: Node, new: Node) -> float:
        if old.size == new.size == 1:
            return _at_most(old, new)
        one, other = self._held(self._old, old), self._held(self._new, new)
        parts = _dice(one.labels, other.labels), _dice(one.shapes, other.shapes)
        deep = max(_dice(one.texts, other.texts), sum(parts) / 2)
        near = max(_dice(one.children, other.children), 0.8 * _dice(one.child_labels, other.child_labels))
        return _combined(old, new, deep, near)

    def _held(self, tree: StructureTree, node: Node) -> _Holdings:
        if node not in self._holdings:
            columns, start, end = tree.columns, node.index + 1, node.index + node.size
            if node.size <= _SAMPLED_NODES:
                below = [*range(start, end)]
            else:
                below = [*range(start, start + _SAMPLED_NODES // 2), *range(end - _SAMPLED_NODES // 2, end)]
            children = node.children[:_SAMPLED_NODES]
            self._holdings[node] = _Holdings(
                {node.text, *map(columns.texts.__getitem__, below)} - {""},
                set(map(columns.labels.__getitem__, below)),
                set(map(columns.shape, below)),
                {child.form for child in children} | {child.shape for child in children},
                {child.label for child in children},
            )
        return self._holdings[node]


def _at_most(old: Node, new: Node) -> float:
    """What their likeness would be if they held the same. Most pairs are ruled out by it, without a look inside."""
    if old.form == new.form:
        return 1.0
    if old.size == new.size == 1:
        return 0.6 * _own_likeness(old, new) + 0.35 * (bool(old.text) and old.text == new.text)
    return _combined(old, new, 1.0, 1.0)


def _combined(old: Node, new: Node, deep: float, near: float) -> float:
    balance = 0.5 + 0.5 * min(old.size, new.size) / max(old.size, new.size)
    return 0.35 * _own_likeness(old, new) + (0.35 * deep + 0.25 * near) * balance


def _own_likeness(old: Node, new: Node) -> float:
    names = _dice(set(old.names), set(new.names)) if old.names or new.names else 0.6
    return 0.4 * (old.tag == new.tag) + 0.6 * names


def _wrapped_in(node: Node) -> Iterator[tuple[Node, int]]:
    """What the node might be a wrapper of, with the number of levels down to it."""
    for levels in range(1, _DEEPEST_WRAPPING + 1):
        if not node.children:
            return
        largest = sorted(node.children, key=_BY_SIZE, reverse=True)[: _CHILDREN_TRIED if levels == 1 else 2]
        yield from ((child, levels) for child in largest)
        node = largest[0]


def _support(old: Node, new: Node, olds: list[Node], news: list[Node]) -> float:
    """How much of the supposed wrapper the other side's siblings could account for."""
    inner, tops, others = (new, news, olds) if old in olds else (old, olds, news)
    wrapper = next(top for top in tops if top.holds(inner))
    if inner.size >= (wrapper.size - (inner.depth - wrapper.depth)) / 2:
        return 1.0
    assert inner.parent is not None
    labels = {node.label for node in others}
    share = sum(child.size for child in inner.parent.children[:_SAMPLED_NODES] if child.label in labels) / wrapper.size
    return 1.0 if share >= 0.5 or len(inner.parent.children) > _SAMPLED_NODES else 0.0


def _dice(one: set[str] | set[int], other: set[str] | set[int]) -> float:
    return 2 * len(one & other) / (len(one) + len(other)) if one and other else 0.0
