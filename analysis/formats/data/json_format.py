"""JSON and JSON Lines as a format. Its paths are written in JMESPath."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from analysis.base.page_input import AnalysisOptions
from analysis.dom.json_parser import parse_json
from analysis.dom.template import Paths
from analysis.dom.tree import Node, StructureTree
from analysis.dom.tree_arrays import Columns
from analysis.extraction.json_values import PREFIX, search
from analysis.formats.data.data_format import DataFormat
from analysis.formats.data.json_tree import Number, json_tree
from analysis.formats.data.key_paths import Alike, Found, ancestry, key_paths

_PLAIN_KEY = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_LAST_KEY = re.compile(r'(?:(.*)\.)?(\w+|"(?:[^"\\]|\\.)*")', re.DOTALL)
# A number, a date, a hash, or an address.
_DATA_KEY = re.compile(r"(?i)[\d\W]*\d[\d\W]*|\d{4}.*|.*\d{5}.*|(?=.*\d)[0-9a-f-]{8,}|\w+://.*|/.+|.+@.+\..+")
_DIGITS = re.compile(r"\d+")


class JsonFormat(DataFormat):
    title = "JSON"

    def too_large(self, body: bytes, max_nodes: int) -> str | None:
        is_over = body.count(b'":') + body.count(b"{") + body.count(b"[") > max_nodes
        return (
            f"the page has more keys, objects and arrays than analysis.max_nodes ({max_nodes:,})" if is_over else None
        )

    def tree(self, body: bytes, content_type: str | None, options: AnalysisOptions) -> StructureTree | None:
        # A selector may compare numbers.
        data = parse_json(body, content_type, None if options.region or options.ignore else Number)
        for expression in options.ignore:
            _remove(data, expression.removeprefix(PREFIX))
        if options.region and (data := search(options.region.removeprefix(PREFIX), data)) is None:
            return None
        return json_tree(data)

    def paths(self, tree: StructureTree, known: Paths) -> Paths:
        columns, root = tree.columns, Found(count=1, holders=1)
        if "lines" in getattr(known.get(""), "types", ()) and columns.start_tag(0).tag == "object":
            root.types, root.inner = {"array", "lines"}, [(0, 1)]  # A single line.
        else:
            _note(columns, root, 0, 1)
        return key_paths(columns, "", root, partial(_below, known))

    def nodes_at(self, tree: StructureTree, paths: Paths, path: str) -> list[Node]:
        nodes = values = [tree.root]
        for parent, step in pairwise(reversed(list(ancestry(paths, path)))):
            if step == f"{parent}[]":
                # A list of plain values has no nodes in it, and a single line of JSON Lines is in no list.
                nodes = values = [
                    item for value in values for item in (value.tag == "array" and value.children) or [value]
                ]
                continue
            keys = [key for value in values if value.tag == "object" for key in value.children]
            named = {tag: step_to(parent, tag) for tag in {key.tag for key in keys}}
            if step == step_to(parent, "*"):
                nodes = [key for key in keys if named[key.tag] not in paths]
            else:
                nodes = [key for key in keys if named[key.tag] == step]
            values = [value for key in nodes for value in key.children]
        return nodes


def step_to(path: str, key: str) -> str:
    step = key if key == "*" or _PLAIN_KEY.fullmatch(key) else json.dumps(key, ensure_ascii=False)
    return f"{path}.{step}" if path else step


def _note(columns: Columns, found: Found, index: int, count: int) -> None:
    """Of a node that is an object, an array or a whole answer's only value."""
    tag, _, _, names, _ = columns.start_tag(index)
    if tag == "value":
        found.types.update(names)
    elif columns.sizes[index] == 1 and not names:
        found.types.add("empty")
    else:
        found.types.update([tag, *{"lines"}.intersection(names)])
        found.inner.append((index, count))


def _below(known: Paths, columns: Columns, path: str, found: Found) -> tuple[int, dict[str, Found]]:
    objects = [pair for pair in found.inner if columns.start_tag(pair[0]).tag == "object"]
    below: dict[str, Found] = defaultdict(Found)
    if "lines" in found.types and objects:
        return 1, {"[]": Found(True, 1, 1, {"object"}, objects)}
    for index, count in (pair for pair in found.inner if pair not in objects):
        items = below[f"{path}[]"]
        items.is_item, children = True, columns.children(index)
        items.types.update(set(columns.start_tag(index).names) - {"lines"})
        items.count, items.holders = items.count + count * (len(children) or 1), items.holders + count
        for child in children:
            _note(columns, items, child, count)
    keys = [(child, count) for index, count in objects for child in columns.children(index)]
    is_map = "map" in getattr(known.get(path), "types", ()) or _is_map(columns, keys, "[]" in path or "*" in path)
    found.types |= {"map"} if is_map and objects else set()
    for index, count in keys:
        tag, _, _, names, _ = columns.start_tag(index)
        is_data = is_map or bool(_DATA_KEY.fullmatch(tag))
        values = below[step_to(path, "*" if is_data else tag)]
        values.is_item, values.count, values.holders = is_data, values.count + count, values.holders + count
        if columns.sizes[index] > 1:
            _note(columns, values, index + 1, count)
        else:
            values.types.update(names)
    return sum(count for _, count in objects or found.inner), below


def _is_map(columns: Columns, keys: Alike, is_in_list: bool) -> bool:
    """Whether its keys are data, such as names, codes or numbered ids."""
    starts = {start.tag: start.names for start in (columns.start_tag(index) for index, _ in keys)}
    types = set(starts.values()) - {("null",)}
    if len(starts) < 2 or len(types) > 1:
        return False
    is_numbered = len({_DIGITS.sub("", key) for key in starts}) == 1
    if types == {("object",)}:
        return is_numbered or (len(starts) > 2 and _are_alike(columns, keys))
    are_codes = all(re.fullmatch(r"[A-Z]{2,5}|[a-z]{2}([-_]\w\w)?|.* .*", key) for key in starts)
    is_large = len(starts) >= 40 or (len(starts) >= 4 and are_codes and types != {("string",)})
    return (is_numbered and len(starts) > 3) or (is_large and not is_in_list)


def _are_alike(columns: Columns, keys: Alike) -> bool:
    objects = [index + 1 for index, _ in keys[:50] if columns.sizes[index] > 1]
    inner = Counter(columns.tags[child] for index in objects for child in columns.children(index))
    return bool(inner) and sum(number for number in inner.values() if number == len(objects)) > 0.6 * inner.total()


def _remove(data: Any, expression: str) -> None:
    """The key that it ends in, or else the items that it selects."""
    if last := _LAST_KEY.fullmatch(expression.strip()):
        key = json.loads(last[2]) if last[2].startswith('"') else last[2]
        for holder in _objects(search(last[1], data) if last[1] else data):
            holder.pop(key, None)
        return
    unwanted, pending = {id(item) for item in _objects(search(expression, data))}, [data]
    for value in pending:
        if isinstance(value, list):
            value[:] = [item for item in value if id(item) not in unwanted]
        pending += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def _objects(found: Any) -> Iterator[dict[str, Any]]:
    pending = [found]
    for value in pending:
        pending += value if isinstance(value, list) else ()
        yield from [value] if isinstance(value, dict) else ()
