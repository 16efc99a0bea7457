"""Waits for a scraper's process, and says how it ended or which of its limits it passed."""

import selectors
import signal
import time
from typing import Any

from analysis.items.output import Failure, FailureKind
from analysis.items.trace import Place
from monitor.base.clock import Clock
from monitor.scrapers.scraper import Scraper

_POLL_SECONDS = 0.2
_LONGEST_MESSAGE = 500


class ScraperError(Exception):
    """The run is over, and this is why."""

    def __init__(self, kind: FailureKind, message: str, place: Place | None = None) -> None:
        line = " ".join(message.encode(errors="replace").decode().replace("\0", "").split())
        line = line if len(line) <= _LONGEST_MESSAGE else line[: _LONGEST_MESSAGE - 1] + "…"
        super().__init__(line)
        self.failure = Failure(kind, line, place)

    @property
    def text(self) -> str:
        return self.failure.text


def ready_streams(streams: selectors.BaseSelector, deadline: float, clock: Clock | None) -> list[Any]:
    """Waits a moment at most. Raises TimeoutError after the deadline."""
    if clock:
        clock.raise_if_stopping()
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return [key.fileobj for key, _ in streams.select(min(left, _POLL_SECONDS))]


def out_of_time(scraper: Scraper) -> ScraperError:
    return ScraperError(FailureKind.LIMIT, f"it took longer than its timeout ({scraper.timeout:g} s)")


def out_of_memory(scraper: Scraper, place: Place | None = None) -> ScraperError:
    return ScraperError(FailureKind.LIMIT, f"it needed more than its memory ({scraper.memory:,} MB)", place)


def how_it_ended(status: int) -> str:
    if status >= 0:
        return f"it exited with status {status}"
    return f"it was ended by signal {-status} ({signal.strsignal(-status)})"
