"""Starts a user's program with a clean environment and limits, in a process group of its own."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from analysis.items.output import Failure, FailureKind
from analysis.items.trace import Place
from monitor.base.clock import Clock
from monitor.scrapers.scraper import Scraper

_PASSED_ON = ("PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR")
# Sets keep their order from run to run, and numpy does not take a buffer for each core.
_FIXED = {"LANG": "C.UTF-8", "PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"}
# The limit is on data, not on addresses, of which Node, Java and Go reserve far more than they use.
_WITHIN_LIMITS = 'ulimit -c 0; ulimit -d "$0" 2>/dev/null; exec "$@"'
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


def start_limited(
    scraper: Scraper, command: Sequence[str], variables: Mapping[str, str], **streams: Any
) -> subprocess.Popen[bytes]:
    if not scraper.source.is_dir():
        raise ScraperError(FailureKind.SETUP, f"the source folder {scraper.source} is not on this machine")
    passed = {name: os.environ[name] for name in (*_PASSED_ON, *scraper.env) if name in os.environ}
    try:
        return subprocess.Popen(
            ["/bin/sh", "-c", _WITHIN_LIMITS, str(scraper.memory * 1024), *command],
            cwd=scraper.source,
            env={**_FIXED, **passed, **variables},
            start_new_session=True,
            **streams,
        )
    except (OSError, ValueError) as error:
        raise ScraperError(FailureKind.SETUP, f"it could not be started: {error}") from error


def end_group(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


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


def without_secrets(text: str, scraper: Scraper) -> str:
    """The variables that a wrapper names often hold keys, and a failure's message goes into alerts."""
    for name in scraper.env:
        if len(value := os.environ.get(name, "")) >= 6:
            text = text.replace(value, f"${name}")
    return text
