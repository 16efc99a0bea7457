"""The record of one traced run: each query, where the scraper made it, and the trees that it was made on."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

# Past these, the run goes on without being recorded.
MOST_ROWS = 200_000
MOST_CALLS = 100_000
MOST_FRAMES = 16
_OWN_FOLDER = Path(__file__).resolve().parent


class SourceFrames:
    """Tells the scraper's own frames from those of libraries."""

    def __init__(self, folder: str | Path) -> None:
        self._folder = Path(folder).resolve()
        self._files: dict[str, str | None] = {}
        self._places: dict[tuple[int, int], tuple[CodeType, tuple[Any, ...]]] = {}

    def file_of(self, frame: FrameType) -> str | None:
        name = frame.f_code.co_filename
        if name not in self._files:
            path = Path(name).resolve()
            own = self._folder in path.parents and path.parent != _OWN_FOLDER and path.is_file()
            parts = path.relative_to(self._folder).parts if own else ()
            self._files[name] = "/".join(parts) if own and not {"site-packages", "dist-packages"} & {*parts} else None
        return self._files[name]

    def stack(self) -> tuple[tuple[Any, ...], ...]:
        """The innermost first. Each is a file, a line, an end line, a column and an end column."""
        places: list[tuple[Any, ...]] = []
        frame: FrameType | None = sys._getframe(1)
        while frame and len(places) < MOST_FRAMES:
            if file := self.file_of(frame):
                places.append(self._place(file, frame))
            frame = frame.f_back
        return tuple(places)

    def _place(self, file: str, frame: FrameType) -> tuple[Any, ...]:
        code, key = frame.f_code, (id(frame.f_code), frame.f_lasti)
        if key not in self._places:
            positions = code.co_positions() if hasattr(code, "co_positions") else iter(())
            found = next(islice(positions, frame.f_lasti // 2, None), (None, None, None, None))
            self._places[key] = code, (file, found[0] or frame.f_lineno, *found[1:])  # It keeps the id in use.
        return self._places[key][1]


class TraceLog:
    def __init__(self) -> None:
        self._queries: dict[Any, dict[str, Any]] = {}
        self._trees: list[list[list[Any]]] = []
        self._rows: dict[int, tuple[int, int, Any]] = {}  # By id, because Beautiful Soup compares tags by their markup.
        self._calls = self._size = 0

    def as_json(self) -> dict[str, Any]:
        return {"queries": list(self._queries.values()), "trees": self._trees}

    def add(self, query: dict[str, Any], scope: Any, elements: list[Any], results: int) -> None:
        """`scope` is None for a query on text."""
        if self._calls >= MOST_CALLS:
            return
        if scope is not None and id(scope) not in self._rows:
            if self._size >= MOST_ROWS:
                return
            self._copy_json(scope) if query["library"] == "json" else self._copy_tree(scope)
        self._calls += 1
        tree, row = (None, -1) if scope is None else self._rows[id(scope)][:2]
        found = (self._rows.get(id(element)) for element in elements)
        matches = list(dict.fromkeys(known[1] for known in found if known and known[0] == tree))
        query = {**query, "arguments": plain(query["arguments"]), "keywords": plain(query["keywords"]), "tree": tree}
        self._queries.setdefault(json.dumps(query), {**query, "calls": []})["calls"].append([row, matches, results])

    def _copy_json(self, scope: Any) -> None:
        rows: list[list[Any]] = []
        for root in (*getattr(scope, "document", ()), scope):  # The scraper may have taken it out of its document.
            if id(scope) in self._rows:
                break
            rows, pending = [], [("", root, -1)]
            for key, value, parent in pending:
                is_object, is_array = isinstance(value, dict), isinstance(value, list)
                if (is_object or is_array or value is scope) and len(pending) < MOST_ROWS:
                    self._rows[id(value)] = len(self._trees), len(rows), value
                    inside = value.items() if is_object else [("", item) for item in value] if is_array else ()
                    pending += [(str(name), inner, len(rows)) for name, inner in inside]
                rows.append(
                    [key, {}, parent, "{}" if is_object else "[]" if is_array else json.dumps(plain(value)), ""]
                )
            self._trees.append(rows)
            self._size += len(rows)

    def _copy_tree(self, element: Any) -> None:
        is_soup = hasattr(type(element), "find_all")
        while (above := element.parent if is_soup else element.getparent()) is not None:
            element = above
        rows: list[list[Any]] = []
        pending: list[tuple[Iterator[Any], int, int]] = [(iter([element]), -1, -1)]  # Contents, parent, last child.
        while pending:
            contents, parent, last = pending.pop()
            for child in contents:
                if not isinstance(child, str):
                    self._rows[id(child)] = len(self._trees), len(rows), child
                    inside = _soup_contents(child) if is_soup else _lxml_contents(child)
                    pending += [(contents, parent, len(rows)), (inside, len(rows), -1)]
                    rows.append([*(_soup_tag(child) if is_soup else (child.tag, dict(child.attrib))), parent, "", ""])
                    break
                if last < 0:
                    rows[parent][3] += child
                else:
                    rows[last][4] += child
        self._trees.append(rows)
        self._size += len(rows)


def plain(value: Any, depth: int = 0) -> Any:
    """As JSON, and the same in every run."""
    if isinstance(value, str):
        return str(value)
    if value is None or type(value) in (bool, int, float):
        return value
    if depth < 5 and isinstance(value, dict):
        return {str(key): plain(inner, depth + 1) for key, inner in value.items()}
    if depth < 5 and isinstance(value, (list, tuple)):
        return [plain(inner, depth + 1) for inner in value]
    if depth < 5 and isinstance(value, (set, frozenset)):
        return sorted((plain(inner, depth + 1) for inner in value), key=str)
    if type(value).__name__ in ("Pattern", "bytes"):
        return {"repr": repr(value)}
    return {"repr": f"<{type(value).__name__}>"}


def _lxml_contents(element: Any) -> Iterator[Any]:
    yield element.text or ""
    for child in element:
        if isinstance(child.tag, str):  # A comment's tag is a function.
            yield child
        yield child.tail or ""


def _soup_contents(tag: Any) -> Iterator[Any]:
    """Comments and declarations are the strings that have a prefix."""
    return (child for child in tag.contents if not isinstance(child, str) or not getattr(child, "PREFIX", None))


def _soup_tag(tag: Any) -> tuple[str, dict[str, str]]:
    values = {name: " ".join(value) if isinstance(value, list) else value for name, value in tag.attrs.items()}
    return str(tag.name), {str(name): str(value or "") for name, value in values.items()}
