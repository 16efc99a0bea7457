"""The template of JSON or XML: the paths of its keys, with their types. `*` and `[]` stand for keys that are data."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from analysis.dom.template import KeyPath, Paths
from analysis.dom.tree_arrays import Columns

# These say nothing of a key's type.
NO_VALUE = frozenset({"null", "empty"})
_MOST_PATHS = 2_000

# Subtrees, each once, with how many there are like it.
Alike = list[tuple[int, int]]


@dataclass
class Found:
    """The values at one path."""

    is_item: bool = False
    count: int = 0
    holders: int = 0  # The parents that have it.
    types: set[str] = field(default_factory=set)
    inner: Alike = field(default_factory=list)


# From a path and its values: how many of those can hold keys, and what is at each path below.
Step = Callable[[Columns, str, Found], tuple[int, dict[str, Found]]]


def key_paths(columns: Columns, root: str, at_root: Found, step: Step) -> Paths:
    """The outermost first."""
    paths: Paths = {}
    pending: list[tuple[str, str | None, Found, int]] = [(root, None, at_root, 1)]
    for path, parent, found, parents in pending:
        found.inner = _each_once(columns, found.inner)
        holders, below = step(columns, path, found) if found.inner else (0, {})
        had = parents if found.holders >= parents else 0
        types = tuple(sorted(found.types))
        paths[path] = KeyPath(parent, types, found.is_item, found.count, found.count, had, holders, had)
        room = max(_MOST_PATHS - len(pending), 0)
        pending += [(inner, path, values, holders) for inner, values in list(below.items())[:room]]
    return paths


def ancestry(paths: Paths, path: str | None) -> Iterator[str]:
    """Itself, and then the paths that it is in."""
    while path is not None and path in paths:
        yield path
        path = paths[path].parent


def is_in_list(paths: Paths, path: str | None) -> bool:
    return any(paths[step].is_item for step in ancestry(paths, path))


def leaves(paths: Paths) -> list[str]:
    parents = {stats.parent for stats in paths.values()}
    return [path for path in paths if path not in parents]


def key_name(paths: Paths, path: str) -> str:
    return path.removeprefix(paths[path].parent or "").lstrip("./@")


def _each_once(columns: Columns, subtrees: Iterable[tuple[int, int]]) -> Alike:
    """Records mostly have the same keys, so few need to be read."""
    first: dict[int, int] = {}
    counts: dict[int, int] = defaultdict(int)
    for index, count in subtrees:
        counts[first.setdefault(columns.form(index), index)] += count
    return list(counts.items())
