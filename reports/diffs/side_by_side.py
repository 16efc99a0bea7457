"""Two trees as rows that face each other, with what is unchanged folded. Each side keeps its own order and nesting."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice

from analysis.base.plain_text import counted, one_line
from analysis.base.sequences import longest_rising
from analysis.diff.alignment import Alignment
from analysis.dom.tree import Node

MOST_ROWS = 1_500
# More like items than this, all added or all removed, are told by number.
_ITEMS_SHOWN = 3
_SMALL = 6


@dataclass(frozen=True)
class Cell:
    depth: int
    markup: str
    remark: str = ""


@dataclass(frozen=True)
class Row:
    status: str  # same, folded, added, removed, changed or moved
    old: Cell | None
    new: Cell | None


@dataclass(frozen=True)
class _Line:
    node: Node
    partner: Node | None
    is_open: bool
    more: int = 0  # It stands for so many like items.

    @property
    def cell(self) -> Cell:
        node = self.node
        if self.more:
            return Cell(node.depth, "", f"… and {self.more:,} more")
        names = (("id", node.id), ("class", node.classes))
        attributes = "".join(f' {key}="{one_line(value, 70)}"' for key, value in names if value)
        inside = f"({counted(node.size - 1, 'element')} inside) " if node.children and not self.is_open else ""
        return Cell(node.depth, f"<{node.tag}{attributes}>", (inside + one_line(node.text, 50)).strip())


_Pair = tuple[_Line | None, _Line | None]


def facing_rows(alignment: Alignment) -> list[Row]:
    mapping = alignment.mapping
    olds = list(_lines(mapping.old.root, mapping.new_of, mapping.forward))
    news = list(_lines(mapping.new.root, mapping.old_of, mapping.backward))
    return list(islice(_folded(_paired(olds, news)), MOST_ROWS))


def _lines(root: Node, partner_of: Callable[[Node], Node | None], partners: list[int | None]) -> Iterator[_Line]:
    """One tree in its own order, down to where it is the same as the other or has nothing in common with it."""

    def is_alone(node: Node) -> bool:
        return partners[node.index : node.index + node.size].count(None) == node.size

    def line_of(node: Node) -> _Line:
        partner = partner_of(node)
        return _Line(node, partner, node.form != partner.form if partner else node.size <= _SMALL or not is_alone(node))

    pending = [line_of(root)]
    while pending:
        yield (line := pending.pop())
        inside: list[_Line] = []
        for label, group in groupby(line.node.children if line.is_open else (), lambda n: is_alone(n) and n.label):
            run = list(group)
            shown = _ITEMS_SHOWN if label and len(run) > _ITEMS_SHOWN + 1 else len(run)
            inside += [*map(line_of, run[:shown]), *(_Line(n, None, False, len(run) - shown) for n in run[shown:][:1])]
        pending += reversed(inside)


def _paired(olds: list[_Line], news: list[_Line]) -> Iterator[_Pair]:
    """As many partners face each other as the two orders allow."""
    places = {line.node: place for place, line in enumerate(olds)}
    shared = [(places[line.partner], place) for place, line in enumerate(news) if line.partner in places]
    facing = [shared[number] for number in sorted(longest_rising([old for old, _ in shared]))]
    old_from = new_from = 0
    for old_at, new_at in [*facing, (len(olds), len(news))]:
        yield from ((line, None) for line in olds[old_from:old_at])
        yield from ((None, line) for line in news[new_from:new_at])
        yield from zip(olds[old_at : old_at + 1], news[new_at : new_at + 1], strict=True)
        old_from, new_from = old_at + 1, new_at + 1


def _folded(pairs: Iterator[_Pair]) -> Iterator[Row]:
    def fold_key(pair: _Pair) -> object:
        old, new = pair
        return old and new and not old.is_open and _status(pair) == "same" and (old.node.parent, new.node.parent)

    for is_unchanged, group in groupby(pairs, fold_key):
        run = list(group)
        if is_unchanged and len(run) > 1:
            cells = [Cell(line.node.depth, "", f"… {len(run):,} unchanged elements") for line in run[0] if line]
            yield Row("folded", *cells)
        else:
            yield from (Row(_status(pair), *(line.cell if line else None for line in pair)) for pair in run)


def _status(pair: _Pair) -> str:
    old, new = pair
    if old and new:
        return "changed" if old.node.label != new.node.label else "same"
    return "moved" if any(line and line.partner for line in pair) else "added" if new else "removed"
