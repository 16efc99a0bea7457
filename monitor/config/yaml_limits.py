"""Stops a small YAML text from swelling without bound through its aliases."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from analysis.base.errors import InputError

_NODE_SIZE = 10
_DEEPEST = 40
# About twenty thousand keys with their values.
_ADDED_BY_ALIASES = 1_000_000


def check_size(text: str, file: Path, cure: str, added: int = _ADDED_BY_ALIASES) -> None:
    """Before ruamel.yaml loads the text. The limit grows with the text, so that only aliases can pass it."""
    from ruamel.yaml import YAML

    try:
        deque(bounded_events(YAML(typ="safe", pure=True).parse(text), added + 10 * len(text), _DEEPEST, cure), 0)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def bounded_events(events: Iterable[Any], largest: int, deepest: int, cure: str) -> Iterator[Any]:
    """A parser's events, until the document would be too large or too deep with its aliases written out.

    They are told apart by name, since PyYAML and ruamel.yaml each have their own classes.
    """
    size = 0
    opened: list[tuple[str | None, int]] = []  # Each open collection's anchor, and the size before it.
    sizes: dict[str | None, int] = {}
    for event in events:
        yield event
        kind = type(event).__name__
        if kind == "ScalarEvent":
            sizes[event.anchor] = len(event.value) + _NODE_SIZE
            size += sizes[event.anchor]
        elif kind == "AliasEvent":
            size += sizes.get(event.anchor, 0)
        elif kind in ("MappingStartEvent", "SequenceStartEvent"):
            opened.append((event.anchor, size))
            sizes[event.anchor] = largest  # An alias inside its own anchor never ends.
            size += _NODE_SIZE
        elif kind in ("MappingEndEvent", "SequenceEndEvent"):
            anchor, before = opened.pop()
            sizes[anchor] = size - before
        if size > largest or len(opened) >= deepest:
            raise InputError(f"its YAML is nested too deeply, or its aliases repeat too much. {cure}")
