"""Reads the edits off a mapping. Each is found once, at its top."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

from analysis.base.sequences import longest_rising
from analysis.diff.node_matcher import Mapping
from analysis.dom.tree import Node


class Kind(StrEnum):
    INSERTED = "inserted"
    DELETED = "deleted"
    MOVED = "moved"
    WRAPPED = "wrapped"
    UNWRAPPED = "unwrapped"
    RENAMED = "renamed"
    RELABELLED = "relabelled"
    GREW = "grew"
    SHRANK = "shrank"


@dataclass(frozen=True)
class Change:
    """An edit, by its nodes. `old` and `new` are its subject, on each side where that exists."""

    kind: Kind
    old: Node | None
    new: Node | None
    # The wrappers, outermost first, or the items that a list gained or lost.
    others: tuple[Node, ...] = ()
    count: int = 1  # The children that were wrapped, or the items.

    @property
    def node(self) -> Node:
        subject = self.new or self.old
        assert subject is not None
        return subject

    @property
    def extent(self) -> int:
        """The nodes that it concerns."""
        return sum(item.size for item in self.others) if self.kind in (Kind.GREW, Kind.SHRANK) else self.node.size


def find_changes(mapping: Mapping) -> list[Change]:
    changes: list[Change] = []
    for old, new in mapping.unequal:
        if old.tag != new.tag:
            changes.append(Change(Kind.RENAMED, old, new))
        elif old.label != new.label:
            changes.append(Change(Kind.RELABELLED, old, new))
    changes += _Reader(mapping).read()
    return changes


def _kind_of(node: Node) -> tuple[str, str]:
    """Equal for the items of one list, which may differ in their ids and in classes that modify the first."""
    if not node.names:
        return node.tag, ""
    return node.tag, next((name for name in node.classes.split() if f".{name}" in node.names), "") or "".join(
        name for name in node.names if name[0] == "."
    )


def _is_item(node: Node, alike: int, siblings: list[Node]) -> bool:
    if alike < 2:
        return False
    if alike > 5 or node.tag not in ("div", "section", "table", "form", "nav", "aside"):
        return True
    # A few plain containers side by side are as often the sections of a layout, unless they hold the same.
    inside = {child.label for child in node.children}
    return any(
        other is not node and other.label == node.label and {child.label for child in other.children} == inside
        for other in siblings
    )


class _Side:
    """One tree's unpaired nodes, and where its paired ones hang."""

    def __init__(self, partners: list[int | None]) -> None:
        self.partners = partners

    def anchor(self, node: Node) -> Node:
        """The nearest paired ancestor."""
        return next(above for above in node.ancestors() if self.partners[above.index] is not None)

    def between(self, node: Node) -> list[Node]:
        """The unpaired nodes above it, outermost first."""
        chain = []
        for above in node.ancestors():
            if self.partners[above.index] is not None:
                break
            chain.append(above)
        return chain[::-1]


class _Reader:
    def __init__(self, mapping: Mapping) -> None:
        self._mapping = mapping
        self._old, self._new = _Side(mapping.forward), _Side(mapping.backward)
        self._wrappers: set[Node] = set()

    def read(self) -> Iterator[Change]:
        staying: dict[Node | None, list[tuple[Node, Node]]] = defaultdict(list)
        for old, new in self._mapping.tops[1:]:
            if old.parent and new.parent and self._old.partners[old.parent.index] == new.parent.index:
                staying[new.parent].append((old, new))
                continue
            home = self._new.anchor(new)
            if self._old.partners[self._old.anchor(old).index] == home.index:
                staying[home].append((old, new))
            else:
                yield Change(Kind.MOVED, old, new)
        for old, new in self._mapping.unequal:
            pairs = sorted(staying.get(new, ()), key=lambda pair: pair[1].index)
            yield from self._wrappings(old, new, pairs)
            yield from _reordered(pairs)
            yield from self._gains_and_losses(old, new)

    def _wrappings(self, old: Node, new: Node, pairs: list[tuple[Node, Node]]) -> Iterator[Change]:
        for kind, side, parent, place in ((Kind.WRAPPED, self._new, new, 1), (Kind.UNWRAPPED, self._old, old, 0)):
            inside: dict[Node, list[tuple[Node, Node]]] = defaultdict(list)
            for pair in pairs:
                if pair[place].parent is not parent:
                    chain = side.between(pair[place])
                    self._wrappers.update(chain)
                    inside[chain[0]].append(pair)
            for wrapped in inside.values():
                largest = max(wrapped, key=lambda pair: pair[place].size)
                yield Change(kind, *largest, tuple(side.between(largest[place])), len(wrapped))

    def _gains_and_losses(self, old: Node, new: Node) -> Iterator[Change]:
        gained, lost = self._unpaired_under(new, self._new), self._unpaired_under(old, self._old)
        new_items, old_items = _listed(gained), _listed(lost)
        yield from (Change(Kind.INSERTED, None, node) for node in gained if node not in new_items)
        yield from (Change(Kind.DELETED, node, None) for node in lost if node not in old_items)
        if net := len(new_items) - len(old_items):
            items = [node for node in (gained if net > 0 else lost) if node in new_items or node in old_items]
            yield Change(Kind.GREW if net > 0 else Kind.SHRANK, old, new, tuple(items), abs(net))
        elif new_items:  # As many went as came, but of another kind.
            yield Change(Kind.GREW, old, new, tuple(node for node in gained if node in new_items), len(new_items))
            yield Change(Kind.SHRANK, old, new, tuple(node for node in lost if node in old_items), len(old_items))

    def _unpaired_under(self, parent: Node, side: _Side) -> list[Node]:
        found, pending = [], [parent]
        while pending:
            for child in pending.pop().children:
                if child in self._wrappers:
                    pending.append(child)
                elif side.partners[child.index] is None:
                    found.append(child)
        return found


def _listed(nodes: list[Node]) -> set[Node]:
    """Those that are one of several of their kind, and so not a part of the template in their own right."""
    kinds = {parent: Counter(map(_kind_of, parent.children)) for parent in {node.parent for node in nodes} if parent}
    return {
        node
        for node in nodes
        if node.parent and _is_item(node, kinds[node.parent][_kind_of(node)], node.parent.children)
    }


def _reordered(pairs: list[tuple[Node, Node]]) -> Iterator[Change]:
    """The pairs are in their new order. The items of a list may come in any."""
    if all(before[0].index < after[0].index for before, after in pairwise(pairs)):
        return
    items = _listed([old for old, _ in pairs]) | _listed([new for _, new in pairs])
    sections = [(old, new) for old, new in pairs if old not in items and new not in items]
    kept = longest_rising([old.index for old, _ in sections])
    yield from (Change(Kind.MOVED, old, new) for place, (old, new) in enumerate(sections) if place not in kept)
