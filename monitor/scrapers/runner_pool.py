"""Keeps a few runners alive, so that a project is imported once and not for each capture."""

import atexit
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from analysis.base.errors import InputError
from analysis.items.output import Failure, FailureKind, ScraperOutput
from monitor.base.clock import Clock
from monitor.scrapers.runner_process import Runner
from monitor.scrapers.scraper import Scraper, ScraperInput
from monitor.scrapers.source_folder import Source, look_at

MOST_RUNNERS = 4
# A project gets a second runner only when its first has been busy for so long, as it is when a spider hangs.
_PATIENCE_SECONDS = 5


class _Idle(NamedTuple):
    project: tuple[Scraper, bool]
    digest: str
    runner: Runner


_idle: list[_Idle] = []  # The one that was used last is at the end.
_busy: dict[Runner, tuple[Scraper, bool]] = {}
_lock = threading.Condition()
_places = threading.Semaphore(MOST_RUNNERS)


def run_scraper(
    scraper: Scraper, input: ScraperInput, trace: bool = False, *, clock: Clock | None = None, digest: str = ""
) -> ScraperOutput:
    """Runs the source as it is now, whose `digest` the caller may have at hand. Any thread may call this."""
    try:
        source = look_at(scraper)
    except InputError as error:
        return ScraperOutput(failure=Failure(FailureKind.SETUP, str(error)))
    with _places, _runner_for(scraper, trace, source) as runner:
        output = runner.run(input, trace, target=scraper.target, clock=clock)
        # After a failed import, the cure may be a library that is installed meanwhile.
        if runner.size > scraper.memory / 2 or (output.failure and output.failure.kind is FailureKind.SETUP):
            runner.close()
        return output


@contextmanager
def project_runner(scraper: Scraper, *, fresh: bool) -> Iterator[Runner]:
    """The one that its checks will use. A fresh one imports the project again, although the source is the same."""
    with _places, _runner_for(scraper, False, look_at(scraper)) as runner:
        if fresh:
            runner.close()
        yield runner


@atexit.register
def close_runners() -> None:
    """Ends the runners that are idle."""
    with _lock:
        while _idle:
            _idle.pop().runner.remove()


@contextmanager
def _runner_for(scraper: Scraper, tracing: bool, source: Source) -> Iterator[Runner]:
    digest = source.digest
    project = scraper.project, tracing
    with _lock:
        _lock.wait_for(
            lambda: project not in _busy.values() or any(one.project == project for one in _idle), _PATIENCE_SECONDS
        )
        for stale in [one for one in _idle if one.project[0] == project[0] and one.digest != digest]:
            _idle.remove(stale)
            stale.runner.remove()
        if found := next((one for one in _idle if one.project == project), None):
            _idle.remove(found)
        runner = found.runner if found else Runner(scraper, source, tracing)
        _busy[runner] = project
        while _idle and len(_idle) + len(_busy) > MOST_RUNNERS:
            _idle.pop(0).runner.remove()
    try:
        yield runner
    except BaseException:
        runner.close()
        raise
    finally:
        with _lock:
            del _busy[runner]
            _idle.append(_Idle(project, digest, runner))
            _lock.notify_all()
