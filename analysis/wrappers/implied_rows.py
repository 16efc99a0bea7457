"""The rows of the list that a field reads, where its wrapper does not name them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from analysis.extraction.engines import contents


def implied_rows(elements: list[Any]) -> list[Any | None]:
    """For each row, the one of `elements` that it holds, or None.

    An element's row is the largest part of the page that holds none of the others. Rows that stand side by side
    are a list, and their siblings of the same kind are the rows in which nothing was found.
    """
    lines = [list(_ancestry(element)) for element in elements]
    held = Counter(step for line in lines for step in line)
    lists: dict[Any, dict[Any, Any]] = defaultdict(dict)
    for line in lines:
        own = [step for step in line if held[step] == 1]
        if 0 < len(own) < len(line):
            lists[line[len(own)]][own[-1]] = line[0]
    return [rows.get(row) for parent, rows in lists.items() if len(rows) > 1 for row in _alike(parent, list(rows))]


def _alike(parent: Any, rows: list[Any]) -> Iterator[Any]:
    """A row is known by its classes. If those are what changed, it is known by what it contains."""
    tags, shared = {row.tag for row in rows}, frozenset.intersection(*map(_classes, rows))
    named, built = set(map(_classes, rows)), {build for build in map(_build, rows) if build}
    for child in _children(parent):
        is_named_alike = shared <= _classes(child) if shared else _classes(child) in named
        if child.tag in tags and (is_named_alike or _build(child) in built):
            yield child


def _ancestry(element: Any) -> Iterator[Any]:
    while element is not None:
        yield element
        element = element.getparent()


def _children(element: Any) -> list[Any]:
    return [part for part in contents(element) if not isinstance(part, str)]


def _classes(element: Any) -> frozenset[str]:
    return frozenset(element.attrib.get("class", "").split())


def _build(element: Any) -> tuple[tuple[str, frozenset[str]], ...]:
    return tuple((child.tag, _classes(child)) for child in _children(element))
