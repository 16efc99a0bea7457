"""Pairs the nodes of two trees, from the roots down. Equal subtrees are paired whole, without being walked."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable
from operator import attrgetter

from analysis.diff.node_similarity import Likeness
from analysis.dom.tree import Node, StructureTree

# Weighing every pair is quadratic, so it is kept for this many of the largest siblings that nothing else paired.
_MOST_WEIGHED = 10
_MOST_ROUNDS = 30
_LEAST_LIKENESS = 0.3
# Alone, a small unnamed subtree that vanishes here and appears there is more likely chance than a move.
_SMALLEST_MOVED = 4
_SHORTEST_DISTINCT_TEXT = 20

Siblings = list[Node]
_BY_INDEX = attrgetter("index")


class Mapping:
    def __init__(self, old: StructureTree, new: StructureTree) -> None:
        self.old, self.new = old, new
        # The index of each node's partner, by its own.
        self.forward: list[int | None] = [None] * len(old)
        self.backward: list[int | None] = [None] * len(new)
        self.unequal: list[tuple[Node, Node]] = []  # The pairs in or under which something differs.
        self.tops: list[tuple[Node, Node]] = []  # Every pair but those inside an equal subtree.
        self.matched = 0

    def new_of(self, old: Node) -> Node | None:
        return None if (index := self.forward[old.index]) is None else self.new.node(index)

    def old_of(self, new: Node) -> Node | None:
        return None if (index := self.backward[new.index]) is None else self.old.node(index)


def map_nodes(old: StructureTree, new: StructureTree) -> Mapping:
    matcher = _Matcher(Mapping(old, new))
    matcher.pair(old.root, new.root)
    matcher.descend()
    matcher.find_moves()
    matcher.follow_texts()
    return matcher.mapping


def map_by_tags(old: StructureTree, new: StructureTree) -> Mapping:
    """Pair only the nodes that have the same tags from the root down, as suits the keys of JSON and XML."""
    matcher = _Matcher(Mapping(old, new))
    matcher.pair(old.root, new.root)
    matcher.descend_by_tags()
    return matcher.mapping


class _Matcher:
    def __init__(self, mapping: Mapping) -> None:
        self.mapping = mapping
        self._likeness = Likeness(mapping.old, mapping.new)
        self._pending: list[tuple[Node, Node]] = []
        self._finding_moves = False

    def pair(self, old: Node, new: Node) -> None:
        mapping = self.mapping
        mapping.tops.append((old, new))
        if old.form == new.form and self._is_untouched(old, new):
            mapping.forward[old.index : old.index + old.size] = range(new.index, new.index + new.size)
            mapping.backward[new.index : new.index + new.size] = range(old.index, old.index + old.size)
            mapping.matched += old.size
        else:
            mapping.forward[old.index], mapping.backward[new.index] = new.index, old.index
            mapping.matched += 1
            mapping.unequal.append((old, new))
            self._pending.append((old, new))

    def descend(self) -> None:
        while self._pending:
            old, new = self._pending.pop()
            olds, news = self._free(old.children, new.children)
            if old.parent is None:  # `head` and `body` are themselves, however they have changed.
                olds, news = self._in_order(olds, news, attrgetter("tag"))
            for step in (
                self._equal_ends,
                self._equal,
                self._only_of_label,
                self._same_shapes,
                self._many,
                self._weigh,
            ):
                if not olds or not news:
                    break
                olds, news = step(olds, news)

    def descend_by_tags(self) -> None:
        while self._pending:
            old, new = self._pending.pop()
            self._in_order(old.children, new.children, attrgetter("tag"))

    def find_moves(self) -> None:
        """Among what is left anywhere in the trees, pair what is alike and has no rival."""
        self._finding_moves = True
        for key in (_distinct_form, _distinct_label):
            olds, news = self._left_on_both_sides()
            if not olds or not news:
                return
            rivals = _grouped(news, key)
            for value, group in _grouped(olds, key).items():
                if value is None or len(group) != 1 or len(rivals.get(value, ())) != 1:
                    continue
                old, new = group[0], rivals[value][0]
                if all(self._free([old], [new])) and (old.form == new.form or self._likeness.of(old, new) > 0.7):
                    self.pair(old, new)
                    self.descend()

    def follow_texts(self) -> None:
        """After a redesign only the words are left to go by. Elements that hold the same texts are paired."""
        olds, news = self._left_on_both_sides()
        rivals = _grouped(news, _distinct_text)
        twins = [
            (group[0], rivals[text][0])
            for text, group in _grouped(olds, _distinct_text).items()
            if text and len(group) == 1 and len(rivals.get(text, ())) == 1
        ]
        votes = Counter((old.parent, new.parent) for old, new in twins)
        for old, new in [*(parents for parents, number in votes.most_common() if number > 1), *twins]:
            if old and new and all(self._free([old], [new])):
                self.pair(old, new)
                self.descend()

    def _is_untouched(self, old: Node, new: Node) -> bool:
        if not self._finding_moves:
            return True
        olds = self.mapping.forward[old.index : old.index + old.size]
        return olds.count(None) == old.size == self.mapping.backward[new.index : new.index + new.size].count(None)

    def _left_on_both_sides(self) -> tuple[Siblings, Siblings]:
        """The unpaired nodes, unless one tree has none."""
        mapping = self.mapping
        if mapping.matched in (len(mapping.old), len(mapping.new)):
            return [], []
        olds = [mapping.old.node(index) for index, partner in enumerate(mapping.forward) if partner is None]
        return olds, [mapping.new.node(index) for index, partner in enumerate(mapping.backward) if partner is None]

    def _free(self, olds: Siblings, news: Siblings) -> tuple[Siblings, Siblings]:
        forward, backward = self.mapping.forward, self.mapping.backward
        return [old for old in olds if forward[old.index] is None], [new for new in news if backward[new.index] is None]

    def _equal_ends(self, olds: Siblings, news: Siblings) -> tuple[Siblings, Siblings]:
        shorter, start, end = min(len(olds), len(news)), 0, 0
        while start < shorter and olds[start].form == news[start].form:
            self.pair(olds[start], news[start])
            start += 1
        while start + end < shorter and olds[-1 - end].form == news[-1 - end].form:
            self.pair(olds[-1 - end], news[-1 - end])
            end += 1
        return olds[start : len(olds) - end], news[start : len(news) - end]

    def _equal(self, olds: Siblings, news: Siblings) -> tuple[Siblings, Siblings]:
        return self._in_order(olds, news, attrgetter("form"))

    def _only_of_label(self, olds: Siblings, news: Siblings) -> tuple[Siblings, Siblings]:
        rivals = _grouped(news, attrgetter("label"))
        for label, group in _grouped(olds, attrgetter("label")).items():
            if len(group) == 1 and len(rivals.get(label, ())) == 1:
                old, new = group[0], rivals[label][0]
                # A child with the same label may be the true partner, under a new wrapper.
                nested = any(child.label == label for child in old.children + new.children)
                if not nested and (old.names or old.tag != "div"):
                    self.pair(old, new)
        return self._free(olds, news)

    def _same_shapes(self, olds: Siblings, news: Siblings) -> tuple[Siblings, Siblings]:
        """Only names differ."""
        if [node.shape for node in olds] != [node.shape for node in news]:
            return olds, news
        for old, new in zip(olds, news, strict=True):
            self.pair(old, new)
        return [], []

    def _many(self, olds: Siblings, news: Siblings) -> tuple[Siblings, Siblings]:
        """In a long list, one item is as good a partner as the next."""
        for key in ("label", "shape", "tag"):
            if min(len(olds), len(news)) > _MOST_WEIGHED:
                olds, news = self._in_order(olds, news, attrgetter(key))
        return olds, news

    def _weigh(self, olds: Siblings, news: Siblings) -> tuple[Siblings, Siblings]:
        """The likeliest pair first. Where one of the two lies deeper, what is above it is a wrapper."""
        for _ in range(_MOST_ROUNDS):
            if not olds or not news:
                break
            likeness, old, new = self._likeness.best_pair(_largest(olds), _largest(news))
            if likeness < _LEAST_LIKENESS:
                break
            if old in olds and new in news:
                self.pair(old, new)
                olds, news = self._free(olds, news)
            else:
                olds, news = self._equal(*self._free(_opened(olds, old), _opened(news, new)))
                olds, news = self._many(olds, news)
        return self._in_order(olds, news, attrgetter("label"))

    def _in_order(self, olds: Siblings, news: Siblings, key: Callable[[Node], Hashable]) -> tuple[Siblings, Siblings]:
        waiting = _grouped(news, key)
        for old in olds:
            if rivals := waiting.get(key(old)):
                self.pair(old, rivals.popleft())
        return self._free(olds, news)


def _grouped(nodes: Siblings, key: Callable[[Node], Hashable]) -> dict[Hashable, deque[Node]]:
    groups: dict[Hashable, deque[Node]] = defaultdict(deque)
    for node in nodes:
        groups[key(node)].append(node)
    return groups


def _largest(nodes: Siblings) -> Siblings:
    if len(nodes) <= _MOST_WEIGHED:
        return nodes
    return sorted(sorted(nodes, key=attrgetter("size"), reverse=True)[:_MOST_WEIGHED], key=_BY_INDEX)


def _opened(siblings: Siblings, inner: Node) -> Siblings:
    """The siblings, with each node above `inner` replaced by its children."""
    while inner not in siblings:
        place = next(place for place, node in enumerate(siblings) if node.holds(inner))
        siblings = siblings[:place] + siblings[place].children + siblings[place + 1 :]
    return siblings


def _distinct_form(node: Node) -> Hashable:
    if node.size >= _SMALLEST_MOVED or node.names:
        return node.form
    return (node.form, node.text) if node.text else None


def _distinct_text(node: Node) -> Hashable:
    return node.text if len(node.text) >= _SHORTEST_DISTINCT_TEXT else None


def _distinct_label(node: Node) -> Hashable:
    return node.label if node.children and (node.names or node.tag in ("main", "nav", "article", "table")) else None
