"""A user's scraper, and what it is given to read."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from analysis.items.output import ScraperRequest


class ScraperKind(StrEnum):
    """The values are stored."""

    CALL = "call"
    COMMAND = "command"
    SCRAPY = "scrapy"


@dataclass(frozen=True)
class Scraper:
    kind: ScraperKind
    target: str  # MODULE:FUNCTION, a command line, or a spider's name.
    source: Path
    python: Path | None = None  # A command has none.
    env: tuple[str, ...] = ()  # The names of the environment variables that it is given.
    network: bool = False  # It may make connections of its own.
    timeout: float = 60  # Seconds for one capture.
    memory: int = 2_048  # Megabytes.
    writable: tuple[Path, ...] = ()  # The real folders that it may write to.
    home: Path | None = None  # It may not read this.

    @property
    def project(self) -> "Scraper":
        """Equal for the scrapers that one runner can serve."""
        return self if self.kind is ScraperKind.COMMAND else replace(self, target="")


@dataclass(frozen=True)
class ScraperResponse:
    """A capture, as the answer to a request."""

    request: ScraperRequest
    body: bytes
    content_type: str | None = None
    status: int = 200
    final_url: str | None = None  # After redirects.


@dataclass(frozen=True)
class ScraperInput:
    response: ScraperResponse
    # The pages that led a spider here, from its start page on. Their callbacks give the request its meta and cb_kwargs.
    parents: tuple[ScraperResponse, ...] = ()
    # For a function that fetches for itself, and asks for another URL than the response's.
    answer: Callable[[ScraperRequest], ScraperResponse | None] = field(default=lambda _: None, compare=False)

    def response_to(self, request: ScraperRequest) -> ScraperResponse | None:
        return self.response if request.sent == self.response.request.sent else self.answer(request)
