"""A run's items as rows, each paired with its like in another run, and as CSV and JSON."""

import csv
import json
from collections import defaultdict, deque
from dataclasses import dataclass
from enum import StrEnum
from io import StringIO
from typing import Any

from analysis.base.secrets import hide_texts
from analysis.items.output import Item
from reports.data.csv_cells import safe_cell

_MOST_KEYS_TRIED = 40
# A field tells items apart if this share of them have a value of their own in it.
_DISTINCT = 0.9


class RowState(StrEnum):
    SAME = "same"
    CHANGED = "changed"
    ADDED = "added"
    REMOVED = "removed"


@dataclass(frozen=True)
class ItemRow:
    other: Item | None
    item: Item | None
    changed: frozenset[str] = frozenset()  # The fields in which the two differ.

    @property
    def state(self) -> RowState:
        if self.other is None:
            return RowState.ADDED
        if self.item is None:
            return RowState.REMOVED
        return RowState.CHANGED if self.changed else RowState.SAME


@dataclass(frozen=True)
class ItemTable:
    fields: list[str]
    rows: list[ItemRow]  # In the run's order, and then those that only the other run has.
    key: str | None = None  # The field by which they were paired. With none, they were paired in order.


def compare_items(others: list[Item], items: list[Item]) -> ItemTable:
    """Pair the items with the others by the field that best tells them apart, so that a new order is no difference."""
    fields = fields_of([*items, *others])
    key = _best_key(others, items, fields[:_MOST_KEYS_TRIED])
    partners: dict[int, int] = {}
    _pair_by(None, others, items, partners)
    if key is not None:
        _pair_by(key, others, items, partners)
    else:
        unpaired = [place for place in range(len(items)) if place not in partners]
        partners.update(zip(unpaired, _unpaired_others(others, partners), strict=False))
    rows = []
    for place, item in enumerate(items):
        if place in partners:
            other = others[partners[place]]
            changed = frozenset(name for name in item | other if _text(item.get(name)) != _text(other.get(name)))
            rows.append(ItemRow(other, item, changed))
        else:
            rows.append(ItemRow(None, item))
    rows += [ItemRow(others[place], None) for place in _unpaired_others(others, partners)]
    return ItemTable(fields, rows, key)


def fields_of(items: list[Item]) -> list[str]:
    return list(dict.fromkeys(name for item in items for name in item))


def items_csv(items: list[Item]) -> bytes:
    """Return a row for each item. A list or an object is written as JSON, and no text can run as a formula."""
    items = hide_texts(items)
    fields, text = fields_of(items), StringIO()
    writer = csv.writer(text)
    writer.writerow(map(safe_cell, fields))
    for item in items:
        writer.writerow(_csv_cell(item.get(name)) for name in fields)
    return text.getvalue().encode("utf-8-sig", "replace")  # Without the mark, Excel misreads text that is not ASCII.


def items_json(items: list[Item]) -> bytes:
    """Return them as a list. JSON has no NaN and no infinity, so those become text."""
    finite = json.loads(json.dumps(hide_texts(items)), parse_constant=str)
    return json.dumps(finite, indent=2, ensure_ascii=False).encode(errors="replace")


def _csv_cell(value: Any) -> str:
    if value is None:
        return ""
    return safe_cell(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _best_key(others: list[Item], items: list[Item], fields: list[str]) -> str | None:
    """Return the field that tells the items of each run apart, and of which the two runs share most values."""
    best, most_shared = None, 0
    for name in fields:
        before, now = _values_of(name, others), _values_of(name, items)
        is_distinct = len(before) >= _DISTINCT * len(others) and len(now) >= _DISTINCT * len(items)
        if is_distinct and len(before & now) > most_shared:
            best, most_shared = name, len(before & now)
    return best


def _values_of(name: str, items: list[Item]) -> set[str]:
    return {_text(item[name]) for item in items if item.get(name) not in (None, "")}


def _pair_by(key: str | None, others: list[Item], items: list[Item], partners: dict[int, int]) -> None:
    """Add the pairs that have the same value for the key, or with no key, for every field."""
    waiting: dict[str, deque[int]] = defaultdict(deque)
    for place in _unpaired_others(others, partners):
        waiting[_text(others[place] if key is None else others[place].get(key))].append(place)
    for place, item in enumerate(items):
        if place not in partners and (alike := waiting.get(_text(item if key is None else item.get(key)))):
            partners[place] = alike.popleft()


def _unpaired_others(others: list[Item], partners: dict[int, int]) -> list[int]:
    return sorted(set(range(len(others))) - set(partners.values()))


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
