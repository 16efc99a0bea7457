"""The structure tree of JSON: its objects, arrays and keys. Keys are sorted, since their order means nothing."""

from collections import defaultdict
from itertools import count, repeat
from operator import itemgetter
from typing import Any

from analysis.dom.json_parser import DEEPEST, Lines, nested_too_deeply
from analysis.dom.tree import StructureTree
from analysis.dom.tree_arrays import Columns, StartTag


class Number(str):
    """As it was written, so that one of any size costs no more than its text."""

    __slots__ = ()


_TYPES: dict[type, str] = {
    str: "string",
    Number: "number",
    int: "number",
    float: "number",
    bool: "boolean",
    type(None): "null",
    dict: "object",
    list: "array",
    Lines: "array",
}
_NESTED = frozenset({dict, list, Lines})
_WORDS = {None: "", True: "true", False: "false"}

# For the objects with the same keys and types: runs of keys, each up to one that holds an object or an array.
_Run = tuple[Any, list[int], list[int], str | None]


def json_tree(data: Any) -> StructureTree:
    builder = _Builder()
    if type(data) in _NESTED:
        builder.add(data, -1, 1)
    else:
        builder.begin("value", (_TYPES[type(data)],), -1, 1, _text(data))
    starts = [StartTag(tag, "", "", names, f"{tag}:{','.join(names)}") for tag, names in builder.table]
    columns = Columns(starts, builder.numbers, builder.parents, builder.depths, builder.sizes, builder.texts)
    return StructureTree(columns, builder.scalars)


class _Builder:
    """A record's keys are added a run at a time, as there are several to each element of a like HTML page."""

    def __init__(self) -> None:
        self.table: dict[tuple[str, tuple[str, ...]], int] = defaultdict(count().__next__)
        self.numbers: list[int] = []
        self.parents: list[int] = []
        self.depths: list[int] = []
        self.sizes: list[int] = []
        self.texts: list[str] = []
        self.scalars = 0
        self._runs: dict[tuple[Any, ...], list[_Run]] = {}

    def begin(self, tag: str, names: tuple[str, ...], parent: int, depth: int, text: str = "") -> int:
        self.numbers.append(self.table[tag, names])
        self.parents.append(parent)
        self.depths.append(depth)
        self.sizes.append(1)
        self.texts.append(text)
        return len(self.texts) - 1

    def add(self, value: Any, parent: int, depth: int) -> None:
        if depth > 2 * DEEPEST:
            raise nested_too_deeply()
        if type(value) is dict:
            self._add_keys(value, index := self.begin("object", (), parent, depth), depth + 1)
        else:
            scalars = [item for item in value if type(item) not in _NESTED]
            names = {_TYPES[kind] for kind in set(map(type, scalars))} | ({"lines"} if type(value) is Lines else set())
            index = self.begin("array", tuple(sorted(names)), parent, depth, " ".join(map(_text, scalars)))
            self.scalars += len(scalars)
            for item in value if len(scalars) < len(value) else ():
                if type(item) in _NESTED:
                    self.add(item, index, depth + 1)
        self.sizes[index] = len(self.texts) - index

    def _add_keys(self, record: dict[str, Any], parent: int, depth: int) -> None:
        shape = (*record, *map(type, record.values()))
        if (runs := self._runs.get(shape)) is None:
            runs = self._runs[shape] = self._plan(record)
        for values_of, numbers, untextual, nested in runs:
            texts = [*values_of(record)[:-1]]
            for place in untextual:
                texts[place] = "" if type(texts[place]) in _NESTED else _text(texts[place])
            length = len(numbers)
            self.numbers += numbers
            self.parents += repeat(parent, length)
            self.depths += repeat(depth, length)
            self.sizes += repeat(1, length)
            self.texts += texts
            self.scalars += length - (nested is not None)
            if nested is not None:
                self.add(record[nested], index := len(self.texts) - 1, depth + 1)
                self.sizes[index] = len(self.texts) - index

    def _plan(self, record: dict[str, Any]) -> list[_Run]:
        runs: list[_Run] = []
        keys: list[str] = []
        for left, key in zip(count(len(record) - 1, -1), sorted(record), strict=False):
            keys.append(key)
            if (is_nested := type(record[key]) in _NESTED) or not left:
                numbers = [self.table[one, (_TYPES[type(record[one])],)] for one in keys]
                untextual = [place for place, one in enumerate(keys) if not isinstance(record[one], str)]
                # With one key alone, it would give no tuple.
                runs.append((itemgetter(*keys, key), numbers, untextual, key if is_nested else None))
                keys = []
        return runs


def _text(value: Any) -> str:
    return _WORDS[value] if value is None or type(value) is bool else str(value)
