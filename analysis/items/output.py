"""What a scraper made of one capture."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from analysis.items.trace import Place, Trace

Item = dict[str, Any]  # A JSON object.


class FailureKind(StrEnum):
    """The values are stored."""

    EXCEPTION = "exception"  # It raised one, or its program ended with an error.
    LIMIT = "limit"  # It took too much time or memory, or gave too much.
    OUTPUT = "output"  # What it gave is not items.
    CONNECTION = "connection"  # It tried to make a connection that is not allowed.
    WRITE = "write"  # It tried to write to a real file that is not among those that it may.
    UNCAPTURED = "uncaptured"  # It asked for a URL of which there is no capture yet.
    SETUP = "setup"  # It does not import, or its interpreter or source is gone. That says nothing about any site.


@dataclass(frozen=True)
class Failure:
    kind: FailureKind
    message: str  # One line, such as "AttributeError: 'NoneType' object has no attribute 'text'".
    place: Place | None = None  # The innermost frame in the source folder.

    @property
    def text(self) -> str:
        return f"{self.message}, at {self.place}" if self.place else self.message


@dataclass(frozen=True)
class ScraperRequest:
    """A request that a spider yielded, or that a function made for itself."""

    url: str
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict)  # Only those that the scraper's own code set.
    body: str | None = None
    callback: str | None = None  # A spider's, by name.

    @property
    def sent(self) -> tuple[str, str, str | None]:
        """Requests that differ only in their headers or their callback are for the same page."""
        return self.url.partition("#")[0], self.method, self.body


@dataclass(frozen=True)
class ScraperOutput:
    items: list[Item] = field(default_factory=list)  # With a failure, those that came before it.
    requests: list[ScraperRequest] = field(default_factory=list)
    failure: Failure | None = None
    trace: Trace | None = None  # If one was asked for, and the scraper is in Python.

    @property
    def is_uncaptured(self) -> bool:
        """Then it says nothing about the scraper."""
        return self.failure is not None and self.failure.kind is FailureKind.UNCAPTURED
