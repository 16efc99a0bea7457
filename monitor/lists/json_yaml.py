"""JSON and YAML lists. Each item keeps its line."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from analysis.base.errors import InputError, LineError
from analysis.base.plain_text import one_line
from monitor.config.validation import with_plain_spaces
from monitor.config.yaml_limits import bounded_events
from monitor.lists.cells import LABELS, from_text
from monitor.lists.entries import MAX_BYTES, Entry, Sheet, field_named, looks_like_url, unknown_columns, url_likeness

_Item = tuple[int, Any]  # Its line, and its value.
_DEEPEST = 20
_SPACE = re.compile(r"(?:\s+|//.*)*")
_YAML_NULLS = ("", "~", "null", "Null", "NULL")
# PyYAML's parser in C is some fifty times quicker than ruamel's, which only editing needs.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class _List(list[Any]):
    lines: list[int]


class _Mapping(dict[str, Any]):
    lines: list[int]


def read_json(text: str) -> Sheet:
    try:
        return _sheet(list(_JsonReader(text).documents()))
    except json.JSONDecodeError as error:
        cure = "Use straight double quotes, no comments, and no comma after the last item."
        raise LineError(error.lineno, f"this is not valid JSON: {error.msg}. {cure}") from None
    except (ValueError, RecursionError):
        raise InputError("its JSON is nested too deeply, or holds an endless number. Correct it.") from None


def read_yaml(text: str) -> Sheet:
    try:
        return _sheet(_yaml_documents(with_plain_spaces(text)))
    except yaml.YAMLError as error:
        mark, cause = getattr(error, "problem_mark", None), one_line(str(getattr(error, "problem", error)), 200)
        problem = f"this is not valid YAML: {cause}. Indent with spaces, and quote odd text."
        raise (LineError(mark.line + 1, problem) if mark else InputError(problem)) from None


def _collection(keys: list[str] | None, items: list[_Item]) -> _List | _Mapping:
    values = [value for _, value in items]
    built = _List(values) if keys is None else _Mapping(zip(keys, values, strict=True))
    if len(built) < len(values):
        raise LineError(items[0][0], "a key is given twice here. Keep one, or begin a new item.")
    built.lines = [line for line, _ in items]
    return built


class _JsonReader:
    """The json module tells no positions, so the outer collections are walked here, and it decodes their items."""

    def __init__(self, text: str) -> None:
        self._text, self._at, self._line, self._counted = text, 0, 1, 0
        self._decode = json.JSONDecoder().raw_decode

    def documents(self) -> Iterator[_Item]:
        while self._next():
            yield self._item(2)

    def _next(self) -> str:
        self._at = found.end() if (found := _SPACE.match(self._text, self._at)) else self._at
        return self._text[self._at : self._at + 1]

    def _take(self, expected: str) -> None:
        if self._next() != expected:
            raise json.JSONDecodeError(f"Expecting {expected!r}", self._text, self._at)
        self._at += 1

    def _item(self, levels: int) -> _Item:
        opener = self._next()
        line = self._line = self._line + self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        if not levels or opener not in ("[", "{"):
            value, self._at = self._decode(self._text, self._at)
            return line, value
        closer, keys = ("]", None) if opener == "[" else ("}", list[str]())
        items: list[_Item] = []
        self._take(opener)
        while self._next() != closer:
            if keys is not None:
                keys.append(str(self._item(0)[1]))
                self._take(":")
            items.append(self._item(0 if keys is None else levels - 1))
            if self._next() != closer:
                self._take(",")
        self._take(closer)
        return line, _collection(keys, items)


@dataclass
class _Open:
    event: Any
    items: list[_Item]


def _yaml_documents(text: str) -> list[_Item]:
    """Built from events, so that no tag is run, `no` and 03:00 stay text, and aliases cannot swell without bound."""
    stack = [_Open(None, [])]
    anchors: dict[str, Any] = {}
    for event in bounded_events(yaml.parse(text, _LOADER), 2 * MAX_BYTES, _DEEPEST, "Write the pages out."):
        start: Any = event
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in _YAML_NULLS else event.value
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise InputError(f"*{one_line(str(event.anchor), 40)} is an alias with no anchor. Put it in quotes.")
            value = anchors[event.anchor]
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = stack.pop()
            start, value = closed.event, _closed(closed)
        else:
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append(_Open(event, []))
            continue
        stack[-1].items.append((start.start_mark.line + 1 if start.start_mark else 0, value))
        if start.anchor:
            anchors[start.anchor] = value
    return stack[0].items


def _closed(collection: _Open) -> _List | _Mapping:
    if isinstance(collection.event, yaml.SequenceStartEvent):
        return _collection(None, collection.items)
    keys = [str(key) for _, key in collection.items[::2]]
    items = [(line, value) for (line, _), (_, value) in zip(collection.items[::2], collection.items[1::2], strict=True)]
    if "<<" in keys:
        line, merged = items.pop(keys.index("<<"))
        keys.remove("<<")
        for defaults in merged if isinstance(merged, list) else [merged]:
            own = set(keys)
            added = (
                {key: value for key, value in defaults.items() if key not in own} if isinstance(defaults, dict) else {}
            )
            keys, items = [*keys, *added], [*items, *((line, value) for value in added.values())]
    return _collection(keys, items)


def _sheet(documents: list[_Item]) -> Sheet:
    unknown: dict[str, None] = {}
    entries = [_entry(line, item, unknown) for document in documents for line, item in _items(*document) if item]
    # As in a table, a key that some items have is a column that the others leave empty.
    blank: dict[str, object] = {name: None for entry in entries for name in entry.values}
    return Sheet([Entry(e.line, blank | e.values, e.problem) for e in entries], unknown_columns(list(unknown)))


def _items(line: int, document: Any) -> list[_Item]:
    if isinstance(document, _List):
        return list(zip(document.lines, document, strict=True))
    if not isinstance(document, _Mapping) or _url_key(document):
        return [(line, document)]
    lists = {key: value for key, value in document.items() if isinstance(value, _List | _Mapping)}
    named = [key for key in lists if url_likeness(key)] or [key for key in lists if isinstance(lists[key], _List)]
    if len(named) > 1:
        raise InputError(f"{named[0]!r} and {named[1]!r} could each hold the pages. Put them all under `pages`.")
    if named:
        return _items(line, lists[named[0]])
    return [(at, _keyed(key, value)) for at, (key, value) in zip(document.lines, document.items(), strict=True)]


def _keyed(key: str, value: Any) -> dict[str, Any]:
    """An item of a mapping from names, or from URLs."""
    if isinstance(value, dict):
        return ({"name": key} if _url_key(value) else {"url": key}) | value
    return (
        {"name": key, "url": value} if isinstance(value, str) and looks_like_url(value) else {"url": key, "name": value}
    )


def _url_key(item: dict[str, Any]) -> str | None:
    if "url" in item:
        return "url"
    keys = [key for key, value in item.items() if url_likeness(key) > 1 and isinstance(value, str)]
    weak = [
        key for key, value in item.items() if url_likeness(key) and isinstance(value, str) and looks_like_url(value)
    ]
    return max(keys or weak, key=url_likeness, default=None)


def _entry(line: int, item: Any, unknown: dict[str, None]) -> Entry:
    if isinstance(item, str):
        return Entry(line, {"url": item})
    if not isinstance(item, dict) or not (url := _url_key(item)):
        return Entry(line, {}, "It has no URL. Give a URL, or keys and values with `url` among them.")
    values: dict[str, object] = {}
    for key, value in item.items():
        if (name := "url" if key == url else field_named(key)) in values:
            return Entry(line, {}, f"Two keys give the {name}. Keep one.")
        if name:
            values[name] = from_text(value) if name in LABELS and isinstance(value, str) else value
        else:
            unknown[key] = None
    return Entry(line, values)
