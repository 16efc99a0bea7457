"""The rows of the list that a field reads, where its wrapper does not name them."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any


def implied_rows(elements: list[Any]) -> list[Any | None]:
    """For each row, the one of `elements` that it holds, or None.

    An element's row is the largest part of the page that holds none of the others. Rows that stand side by side
    are a list, and their siblings of the same kind are the rows in which nothing was found.
    """
    shared = _holding_several(elements)
    lists: dict[Any, dict[Any, Any]] = defaultdict(dict)
    for element in elements:
        row = element
        while (parent := row.getparent()) is not None and parent not in shared:
            row = parent
        if parent is not None and element not in shared:
            lists[parent][row] = element
    return [rows.get(row) for parent, rows in lists.items() if len(rows) > 1 for row in _alike(parent, rows)]


def _holding_several(elements: list[Any]) -> set[Any]:
    """Each path upwards ends where it meets what is known already."""
    met: set[Any] = set()
    shared: set[Any] = set()
    for step in elements:
        while step is not None and step not in shared:
            (shared if step in met else met).add(step)
            step = step.getparent()
    return shared


def _alike(parent: Any, rows: Collection[Any]) -> list[Any]:
    """A row is known by its classes. If those are what changed, it is known by what it contains."""
    siblings, tags = list(parent.iterchildren("*")), {row.tag for row in rows}
    if not (others := [child for child in siblings if child not in rows and child.tag in tags]):
        return [child for child in siblings if child in rows]
    named = set(map(_classes, rows))
    shared = frozenset.intersection(*named)
    unlike = {child for child in others if not (shared <= _classes(child) if shared else _classes(child) in named)}
    built = set(filter(None, map(_build, rows))) if unlike else set()
    return [child for child in siblings if child.tag in tags and (child not in unlike or _build(child) in built)]


def _classes(element: Any) -> frozenset[str]:
    return frozenset(element.get("class", "").split())


def _build(element: Any) -> tuple[tuple[str, frozenset[str]], ...]:
    return tuple((child.tag, _classes(child)) for child in element.iterchildren("*"))
