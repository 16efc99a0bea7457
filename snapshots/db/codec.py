"""Turns any stored dataclass into JSON and back."""

from typing import Any, TypeVar

from pydantic import TypeAdapter

Stored = TypeVar("Stored")

_adapters: dict[type, TypeAdapter[Any]] = {}


def to_json(value: object, *, defaults: bool = True) -> Any:
    """Return what JSON can hold of it. With no `defaults`, a field that has its default is left out."""
    return _adapter(type(value)).dump_python(value, mode="json", exclude_defaults=not defaults)


def from_json(kind: type[Stored], kept: object) -> Stored:
    """Build the value. A field that the JSON lacks gets its default."""
    value: Stored = _adapter(kind).validate_python(kept)
    return value


def _adapter(kind: type) -> TypeAdapter[Any]:
    """Each is built at its first use, as the largest takes 80 ms."""
    if kind not in _adapters:
        _adapters[kind] = TypeAdapter(kind)
    return _adapters[kind]
