"""Collects what one run gives, as JSON."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import json
import math
import numbers
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

from .channel import Message
from .failures import RunError

MOST_ITEMS = 100_000
MOST_BYTES = 32_000_000
TOO_MUCH = f"it gave more than {MOST_ITEMS:,} items or {MOST_BYTES // 1_000_000} MB"
_DEEPEST = 40


class Results:
    def __init__(self) -> None:
        self.items: list[Message] = []
        self.requests: list[Message] = []
        self._bytes = 0

    def add_item(self, item: Any) -> None:
        fields = fields_of(item)
        if fields is None:
            raise RunError("output", f"it gave a value of type {type(item).__name__} where an item (a dict) belongs")
        self._add(self.items, plain(fields))

    def add_request(self, request: Message) -> None:
        self._add(self.requests, request)

    def _add(self, to: list[Message], one: Message) -> None:
        self._bytes += len(json.dumps(one))
        if len(to) >= MOST_ITEMS or self._bytes > MOST_BYTES:
            raise RunError("limit", TOO_MUCH)
        to.append(one)


def request_message(
    url: str, method: str, headers: Iterable[tuple[Any, Any]], body: Any, callback: str | None = None
) -> Message:
    return {
        "url": url,
        "method": method,
        "headers": {str(plain(name)): str(plain(value)) for name, value in headers},
        "body": plain(body) if body and isinstance(body, (str, bytes)) else None,
        "callback": callback,
    }


def fields_of(value: Any) -> Mapping[Any, Any] | None:
    """The fields of a mapping, a dataclass, a named tuple, or an attrs or pydantic object."""
    kind = type(value)  # Some objects, such as Beautiful Soup's, claim to have every attribute.
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
    elif hasattr(kind, "__attrs_attrs__"):
        names = [field.name for field in kind.__attrs_attrs__]
    elif isinstance(value, tuple):
        names = list(getattr(kind, "_fields", ()))
    else:
        names = list(getattr(kind, "model_fields", None) or getattr(kind, "__fields__", ()))
    return {name: getattr(value, name, None) for name in names} if names else None


def plain(value: Any, depth: int = 0) -> Any:
    """The same value must give the same JSON in every run."""
    if depth > _DEEPEST:
        raise RunError("output", f"an item is nested more than {_DEEPEST} deep, or contains itself")
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, enum.Enum):
        return plain(value.value, depth + 1)
    if isinstance(value, str):
        return str.encode(value, "utf-8", "replace").decode()
    if isinstance(value, (bytes, bytearray)):
        return value.decode("utf-8", "replace")
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if (fields := fields_of(value)) is not None:
        return {plain(str(name)): plain(one, depth + 1) for name, one in fields.items()}
    if isinstance(value, (set, frozenset)):
        return sorted((plain(one, depth + 1) for one in value), key=json.dumps)
    if isinstance(value, (list, tuple, Set, Iterator, type({}.values()))):
        return [plain(one, depth + 1) for one in value]
    text = str(value)
    if f"{id(value):#x}" not in text:
        return plain(text)
    public = {name: one for name, one in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    return plain(public, depth + 1) if public and depth < 4 else f"<{type(value).__name__}>"
