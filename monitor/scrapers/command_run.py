"""Runs a scraper that is a command: the body goes to its standard input, and it prints JSON."""

import json
import os
import re
import selectors
import subprocess
import time
from pathlib import Path

from analysis.items.output import FailureKind, ScraperOutput
from analysis.items.recording import Answer
from analysis.items.trace import Place
from monitor.base.clock import Clock
from monitor.scrapers import process_limits as limited
from monitor.scrapers.process_limits import ScraperError
from monitor.scrapers.runner.failures import RunError
from monitor.scrapers.runner.results import MOST_BYTES, TOO_MUCH, Results
from monitor.scrapers.sandbox.sandbox import Sandbox, stop
from monitor.scrapers.scraper import Scraper

_KEPT_ERRORS = 16_000
_CHUNK = 1 << 16
_CANNOT_RUN = (126, 127)  # The shell's statuses for a program that is not there, or cannot be run.
_NO_MEMORY = re.compile(r"MemoryError|out of memory|cannot allocate|allocation failed|bad_alloc|memory exhausted", re.I)
_NO_MODULE = re.compile(r"Cannot find (module|package)|ModuleNotFoundError|can't open file|LoadError|Can't locate")
_ERROR_LINE = re.compile(r"^\s*[\w.:]*(Error|Exception|panic)\b.*", re.MULTILINE)
# As Node, Ruby and Go, Python, Perl and PHP name a place.
_PLACE = re.compile(r"""([^\s"'():]+\.\w+)(?::|", line | line | on line )(\d{1,7})\b""")
_SPACE = re.compile(r"\s*")


def run_command(scraper: Scraper, sandbox: Sandbox, page: Answer, clock: Clock | None) -> ScraperOutput:
    results = Results()
    try:
        status, printed, errors = _communicate(scraper, sandbox, page, clock)
        if status:
            raise _error_of(scraper, sandbox, status, sandbox.with_real_paths(errors.decode(errors="replace")))
        _read_items(printed.decode("utf-8-sig", "replace"), results)
    except ScraperError as error:
        return ScraperOutput(results.items, failure=error.failure)
    return ScraperOutput(results.items)


def _communicate(scraper: Scraper, sandbox: Sandbox, page: Answer, clock: Clock | None) -> tuple[int, bytes, bytes]:
    variables = {
        "DOMDRIFT_URL": page.url or page.request.url,
        "DOMDRIFT_CONTENT_TYPE": (page.header("content-type") or "").replace("\0", ""),
    }
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    deadline, unsent = time.monotonic() + scraper.timeout, memoryview(page.body)
    printed, errors = bytearray(), bytearray()
    process = sandbox.start(["/bin/sh", "-c", scraper.target], variables, bufsize=0, **pipes)
    with process, selectors.DefaultSelector() as streams:
        assert process.stdin and process.stdout and process.stderr
        os.set_blocking(process.stdin.fileno(), False)
        streams.register(process.stdin, selectors.EVENT_WRITE)
        streams.register(process.stdout, selectors.EVENT_READ)
        streams.register(process.stderr, selectors.EVENT_READ)
        try:
            while streams.get_map():
                for stream in limited.ready_streams(streams, deadline, clock):
                    if stream is process.stdin:
                        try:
                            unsent = unsent[os.write(stream.fileno(), unsent[:_CHUNK]) :]
                        except BrokenPipeError:
                            unsent = unsent[:0]
                        done = not unsent
                    else:
                        done = not (chunk := os.read(stream.fileno(), _CHUNK))
                        (printed if stream is process.stdout else errors).extend(chunk)
                    if done:
                        streams.unregister(stream)
                        stream.close()
                del errors[:-_KEPT_ERRORS]
                if len(printed) > MOST_BYTES:
                    raise ScraperError(FailureKind.LIMIT, TOO_MUCH)
            return process.wait(max(deadline - time.monotonic(), 0.1)), bytes(printed), bytes(errors)
        except (TimeoutError, subprocess.TimeoutExpired):
            raise limited.out_of_time(scraper) from None
        finally:
            stop(process)


def _error_of(scraper: Scraper, sandbox: Sandbox, status: int, errors: str) -> ScraperError:
    place = _place_in(errors, scraper.source)
    if _NO_MEMORY.search(errors):
        return limited.out_of_memory(scraper, place)
    named = [found[0] for found in _ERROR_LINE.finditer(errors)]
    said = (named or errors.strip().splitlines() or [""])[-1]
    kind = FailureKind.SETUP if status in _CANNOT_RUN or _NO_MODULE.search(errors) else FailureKind.EXCEPTION
    kind = sandbox.refusal_in(said) or kind
    return ScraperError(kind, limited.how_it_ended(status) + (f": {said}" if said else ""), place)


def _place_in(errors: str, source: Path) -> Place | None:
    source = source.resolve()
    named = [found for line in errors.splitlines() for found in _PLACE.findall(line[:500].replace("\0", ""))]
    # Python prints the innermost frame last, and the others print it first.
    for name, line in reversed(named) if "most recent call last" in errors else named:
        file = Path(os.path.normpath(source / name))
        if file.is_relative_to(source) and os.path.isfile(file):  # noqa: PTH113 (Path raises on a long name.)
            relative = file.relative_to(source)
            if {"node_modules", "site-packages", "vendor"}.isdisjoint(relative.parts):
                return Place(relative.as_posix(), int(line))
    return None


def _read_items(text: str, results: Results) -> None:
    """Takes any number of JSON values, each of which is an item or a list of items."""
    decoder, position = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, position)) and (position := space.end()) < len(text):
        try:
            value, position = decoder.raw_decode(text, position)
            for item in value if isinstance(value, list) else [value]:
                if item is not None:
                    results.add_item(item)
        except (ValueError, RecursionError):
            said = text[position : position + 60].partition("\n")[0]
            message = f"it printed {said!r}, which is not JSON; its messages belong on standard error"
            raise ScraperError(FailureKind.OUTPUT, message) from None
        except RunError as error:
            raise ScraperError(FailureKind(error.kind), str(error)) from None
