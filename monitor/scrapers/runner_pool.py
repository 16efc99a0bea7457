"""Keeps a few runners alive, so that a project is copied and imported once and not for each run."""

import atexit
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from monitor.base.clock import Clock
from monitor.scrapers.answers import Answers
from monitor.scrapers.process_limits import ScraperError
from monitor.scrapers.run_log import Result
from monitor.scrapers.scraper import Scraper
from monitor.scrapers.scraper_runner import Runner
from monitor.scrapers.source_folder import Source

_MOST_IDLE = 12
_MOST_IDLE_MEGABYTES = 1_000
# A project gets another runner only when each of its others has been at one run for so long, as on a slow site.
_PATIENCE_SECONDS = 3

_idle: list[tuple[Scraper, Runner]] = []  # With its project. The one that was used last is at the end.
_busy: dict[object, tuple[Scraper, float]] = {}  # The project of each that is in use, and since when.
_lock = threading.Condition()


def run_scraper(scraper: Scraper, source: Source, answers: Answers, clock: Clock | None = None) -> Result:
    """Run it once. Any thread may call this."""
    with runner_for(scraper, source) as runner:
        result = runner.run(scraper, answers, clock=clock)
        if runner.size > scraper.memory / 2:
            runner.close()
        return result


@contextmanager
def runner_for(scraper: Scraper, source: Source) -> Iterator[Runner]:
    project, use = scraper.project, object()
    with _lock:
        while project not in dict(_idle) and (left := _patience_left(project)) > 0:
            _lock.wait(left)
        if runner := dict(_idle).get(project):
            _idle.remove((project, runner))
        _busy[use] = project, time.monotonic()
    try:
        runner = runner or Runner(scraper, source)
        runner.follow(source)
        yield runner
    except ScraperError:
        raise
    except BaseException:
        if runner:
            runner.remove()
        runner = None
        raise
    finally:
        with _lock:
            del _busy[use]
            if runner:
                _idle.append((project, runner))
            while _idle[1:] and (_idle[_MOST_IDLE:] or sum(idle.size for _, idle in _idle) > _MOST_IDLE_MEGABYTES):
                _idle.pop(0)[1].remove()
            _lock.notify_all()


def _patience_left(project: Scraper) -> float:
    began = [since for busy, since in _busy.values() if busy == project]
    return max(began) + _PATIENCE_SECONDS - time.monotonic() if began else 0


@atexit.register
def close_runners() -> None:
    """End the runners that are idle, and remove their copies."""
    with _lock:
        while _idle:
            _idle.pop()[1].remove()
