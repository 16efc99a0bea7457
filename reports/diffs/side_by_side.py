"""Two trees as rows that face each other, with what is unchanged folded."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice

from analysis.base.plain_text import counted, one_line
from analysis.diff.alignment import Alignment
from analysis.diff.edits import Kind
from analysis.dom.tree import Node

MOST_ROWS = 1_500
# More like items than this, all added or all removed, are told by number.
_ITEMS_SHOWN = 3

_Pair = tuple[Node | None, Node | None]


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


def facing_rows(alignment: Alignment) -> list[Row]:
    return list(islice(_Walk(alignment).rows(), MOST_ROWS))


class _Walk:
    def __init__(self, alignment: Alignment) -> None:
        self._mapping = alignment.mapping
        self._moved = {change.new for change in alignment.changes if change.kind is Kind.MOVED}

    def rows(self) -> Iterator[Row]:
        pending: list[_Pair | Row] = [(self._mapping.old.root, self._mapping.new.root)]
        while pending:
            entry = pending.pop()
            if isinstance(entry, Row):
                yield entry
                continue
            old, new = entry
            status, inside = self._status(entry), self._is_opened(entry)
            yield Row(status, _cell(old, whole=not inside), _cell(new, whole=not inside))
            if inside:
                pending += reversed(list(self._folded(self._children(old, new))))

    def _status(self, pair: _Pair) -> str:
        old, new = pair
        if old is None or new is None:
            return "added" if new else "removed"
        return "moved" if new in self._moved else "changed" if old.label != new.label else "same"

    def _is_opened(self, pair: _Pair) -> bool:
        old, new = pair
        if old and new:
            return old.form != new.form
        node, partners = (old, self._mapping.forward) if old else (new, self._mapping.backward)
        assert node is not None
        return node.size <= 6 or partners[node.index : node.index + node.size].count(None) < node.size

    def _children(self, old: Node | None, new: Node | None) -> list[_Pair]:
        """In the new order. What was removed stands before the sibling that followed it."""
        gone = [child for child in (old.children if old else []) if not self._mapping.new_of(child)][::-1]
        pairs: list[_Pair] = []
        for child in new.children if new else []:
            partner = self._mapping.old_of(child)
            while gone and partner and partner.parent is old and gone[-1].index < partner.index:
                pairs.append((gone.pop(), None))
            pairs.append((partner, child))
        return pairs + [(child, None) for child in reversed(gone)]

    def _folded(self, pairs: list[_Pair]) -> Iterator[_Pair | Row]:
        for (status, _), group in groupby(pairs, key=self._fold_key):
            run = list(group)
            shown = {"folded": 0, "added": _ITEMS_SHOWN, "removed": _ITEMS_SHOWN}.get(status, len(run))
            if len(run) <= shown + 1:
                yield from run
                continue
            yield from run[:shown]
            words = f"… {len(run):,} unchanged elements" if status == "folded" else f"… and {len(run) - shown:,} more"
            old, new = (Cell(node.depth, "", words) if node else None for node in run[0])
            yield Row(status, old, new)

    def _fold_key(self, pair: _Pair) -> tuple[str, str]:
        status, node = self._status(pair), pair[0] or pair[1]
        if status == "same" and not self._is_opened(pair):
            return "folded", ""
        return status, node.label if node else ""


def _cell(node: Node | None, *, whole: bool) -> Cell | None:
    if node is None:
        return None
    attributes = "".join(
        f' {key}="{one_line(value, 70)}"' for key, value in (("id", node.id), ("class", node.classes)) if value
    )
    inside = f"({counted(node.size - 1, 'element')} inside) " if whole and node.children else ""
    return Cell(node.depth, f"<{node.tag}{attributes}>", (inside + one_line(node.text, 50)).strip())
