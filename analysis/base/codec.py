"""Turns any stored dataclass into JSON or MessagePack, and back. A test pins the schema of each."""

from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import msgpack

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Stored = TypeVar("Stored")


def to_json(value: object, *, defaults: bool = True) -> Any:
    """Return what JSON can hold of it. With no `defaults`, a field that has its default is left out."""
    return _adapter_of(value).dump_python(value, mode="json", exclude_defaults=not defaults)


def from_json(kind: type[Stored], kept: object) -> Stored:
    """Build the value. A field that the JSON lacks gets its default."""
    value: Stored = adapter_for(kind).validate_python(kept)  # type: ignore[arg-type]
    return value


def to_msgpack(value: object) -> bytes:
    packed: bytes = msgpack.packb(_adapter_of(value).dump_python(value), unicode_errors="replace")
    return packed


def from_msgpack(kind: type[Stored], packed: bytes) -> Stored:
    return from_json(kind, msgpack.unpackb(packed, strict_map_key=False))


@cache
def adapter_for(kind: type) -> "TypeAdapter[Any]":
    """Return pydantic's adapter. It is built at its first use, as the largest takes 80 ms."""
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def _adapter_of(value: object) -> "TypeAdapter[Any]":
    kind: type = type(value)
    return adapter_for(kind)
