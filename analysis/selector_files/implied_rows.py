"""The rows of the list that a field reads, where its wrapper does not name them."""

from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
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
    """Return the rows and their siblings of the same kind, by their classes or, if those changed, by what they hold."""
    tags = {row.tag for row in rows}
    siblings = [child for child in parent if child.tag in tags]
    if len(siblings) == len(rows):
        return siblings
    named = set(map(_classes, {row.get("class", "") for row in rows}))
    shared = frozenset.intersection(*named)
    others = {child: _classes(child.get("class", "")) for child in siblings if child not in rows}
    unlike = {child for child, own in others.items() if not (shared <= own if shared else own in named)}
    if not any(map(_build, unlike)):
        return [child for child in siblings if child not in unlike]
    built = set(filter(None, map(_build, rows)))
    return [child for child in siblings if child not in unlike or _build(child) in built]


@lru_cache(maxsize=1_000)
def _classes(written: str) -> frozenset[str]:
    return frozenset(written.split())


def _build(element: Any) -> tuple[tuple[str, frozenset[str]], ...]:
    return tuple([(child.tag, _classes(child.get("class", ""))) for child in element.iterchildren("*")])
