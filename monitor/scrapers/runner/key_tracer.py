"""Notes which keys a scraper reads from the JSON that it has parsed."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

# Given the method, the key or expression, what it was run on, and how many results it had.
Note = Callable[[str, str, Any, int], None]


class Record(dict):  # type: ignore[type-arg]
    """An object of the JSON. It knows its document, and otherwise is a dictionary."""

    __slots__ = ("document",)
    document: list[Any]
    note: Note

    def __getitem__(self, key: Any) -> Any:
        self._read(key)
        return dict.__getitem__(self, key)

    def __contains__(self, key: Any) -> bool:
        self._read(key)
        return dict.__contains__(self, key)

    def get(self, key: Any, default: Any = None) -> Any:
        self._read(key)
        return dict.get(self, key, default)

    def pop(self, key: Any, *default: Any) -> Any:
        self._read(key)
        return dict.pop(self, key, *default)

    def __reduce_ex__(self, _: Any) -> Any:
        return dict, (list(self.items()),)

    def _read(self, key: Any) -> None:
        if isinstance(key, str):
            Record.note("key", key, self, int(dict.__contains__(self, key)))


Record.__name__ = "dict"  # jmespath tells types by their names.


def wrappers(is_tracing: Callable[[], bool], note: Note) -> dict[str, Callable[[Any], None]]:
    """By the module that each changes."""
    Record.note = note

    def parsing(owner: Any, name: str, *, gives_end: bool = False) -> None:
        original = getattr(owner, name)

        @wraps(original)
        def parse(*args: Any, **keywords: Any) -> Any:
            found = original(*args, **keywords)
            if not is_tracing():
                return found
            return (_document(found[0]), found[1]) if gives_end else _document(found)

        setattr(owner, name, parse)

    def wrap_jmespath(module: Any) -> None:
        original = module.search

        @wraps(original)
        def search(expression: Any, data: Any, *args: Any, **keywords: Any) -> Any:
            found = original(expression, data, *args, **keywords)
            note("jmespath", expression, data, len(found) if isinstance(found, list) else int(found is not None))
            return found

        module.search = search

    decoders = "json.decoder", "simplejson.decoder"
    return {
        **{name: lambda module: parsing(module.JSONDecoder, "raw_decode", gives_end=True) for name in decoders},
        **dict.fromkeys(("orjson", "ujson"), lambda module: parsing(module, "loads")),
        "jmespath": wrap_jmespath,
    }


def _document(value: Any) -> Any:
    document: list[Any] = []

    def traced(inner: Any) -> Any:
        if type(inner) is list:
            return list(map(traced, inner))
        if type(inner) is not dict:
            return inner
        record = Record(zip(inner, map(traced, inner.values())))
        record.document = document
        return record

    with suppress(RecursionError):
        document.append(value := traced(value))
    return value
