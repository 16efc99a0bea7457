"""Collects what one run gives, as JSON, and talks to domdrift meanwhile."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import json
import math
import numbers
import os
import sys
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Set
from types import TracebackType
from typing import Any, NoReturn

from .channel import Channel, Message
from .failures import RunError, failure_of
from .source_modules import SourceModules

MOST_ITEMS = 100_000
MOST_BYTES = 32_000_000
TOO_MUCH = f"it gave more than {MOST_ITEMS:,} items or {MOST_BYTES // 1_000_000} MB"
_DEEPEST = 40


class Results:
    def __init__(self) -> None:
        self.items: list[Message] = []
        self._count = self._bytes = 0

    def add_item(self, item: Any) -> None:
        fields = fields_of(item)
        if fields is None:
            raise RunError("output", f"it gave a value of type {type(item).__name__} where an item (a dict) belongs")
        item = plain(fields)
        self._count, self._bytes = self._count + 1, self._bytes + len(json.dumps(item))
        if self._count > MOST_ITEMS or self._bytes > MOST_BYTES:
            raise RunError("limit", TOO_MUCH)
        self.items.append(item)


class Run(Results):
    """One run, in a process of its own. A function's run is a single step, and a crawl has one for each request."""

    def __init__(self, channel: Channel, source: SourceModules, tracer: Any, network: bool) -> None:
        super().__init__()
        self.network, self.has_asked = network, False
        self.step: Message = {}  # What is known of the present one, besides its items.
        self._channel, self._source, self._tracer = channel, source, tracer
        self._modules, self._is_tracing = set(sys.modules), False

    def start_tracing(self) -> None:
        self._tracer.start()
        self._is_tracing = True

    def ask(self, request: Message) -> Message:
        self.has_asked = True
        answer: Message = self._channel.ask({"ask": request})
        return answer

    def tell(self, message: Message) -> None:
        self._channel.ask(message)

    def next_step(self, offered: list[Any]) -> int | None:
        """End the present step, and return the number of the request that domdrift chooses next, if any."""
        chosen = self._channel.ask({"step": {**self._ended_step(), "offered": offered}})
        if chosen["trace"]:
            self.start_tracing()
        number: int | None = chosen["take"]
        return number

    def is_from_source(self, error: BaseException) -> bool:
        return failure_of(error, self._source)["place"] is not None

    def fail(self, error: BaseException, traceback: Any = None) -> None:
        """Note an error after which the crawl goes on."""
        if error.__traceback__ is None and isinstance(traceback, TracebackType):
            error = error.with_traceback(traceback)
        self.step.setdefault("failure", failure_of(error, self._source))

    def finish(self, error: BaseException | None = None, about: Message | None = None) -> NoReturn:
        try:
            failure = failure_of(error, self._source) if error else None
            imported = self._source.imported_since(self._modules)
            self._channel.send(
                {"output": {"step": self._ended_step(), "failure": failure, "imported": imported, "about": about}}
            )
        finally:
            os._exit(0)

    def _ended_step(self) -> Message:
        step = {**self.step, "items": self.items, "trace": self._tracer.stop() if self._is_tracing else None}
        self.step, self.items, self._is_tracing = {}, [], False
        return step


def request_message(url: str, method: str, headers: Iterable[tuple[Any, Any]], body: Any) -> Message:
    """The headers are in Latin-1, in which any bytes come through unchanged."""
    if hasattr(body, "read"):
        body = body.read()
    elif body is not None and not isinstance(body, (str, bytes, bytearray)):
        body = b"".join(part.encode() if isinstance(part, str) else part for part in body)
    return {
        "url": url,
        "method": method.upper(),
        "headers": [
            [text.decode("latin-1") if isinstance(text, bytes) else str(text) for text in pair] for pair in headers
        ],
        "body": b64encode(body.encode() if isinstance(body, str) else body).decode() if body else None,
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
