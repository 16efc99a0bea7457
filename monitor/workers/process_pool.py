"""Runs a function of the analysis in the worker, and turns what can go wrong there into a reason."""

import atexit
import fcntl
import pickle
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from queue import LifoQueue
from typing import Any, Literal, TypeVar, cast

from analysis.base.errors import DomdriftError
from analysis.base.plain_text import in_bytes
from monitor.base.clock import Clock
from monitor.base.subprocesses import python_running
from monitor.config.limits import Limits
from monitor.config.settings import MOST_WORKERS

Result = TypeVar("Result")
Setting = Literal["timeout", "selector_timeout"]

_POLL_SECONDS = 0.2
_PIPE_BYTES = 1 << 20
# The worker's own limit counts CPU time. This many times that, by the wall clock, means that it is stuck.
_PATIENCE = 10


class LimitError(DomdriftError):
    """The function did not finish. With the same input, it would not the next time either."""


class RefusedError(LimitError):
    """The function itself refused its input."""


def run_in_sandbox(limits: Limits, setting: Setting, function: Callable[..., Result], *arguments: Any) -> Result:
    """Call the function in the worker. It and its arguments are pickled. `setting` names the limit on its time."""
    (result,) = run_each_in_sandbox(limits, setting, function, [arguments])
    if isinstance(result, LimitError):
        raise result
    return result


def run_each_in_sandbox(
    limits: Limits, setting: Setting, function: Callable[..., Result], calls: Sequence[tuple[Any, ...]]
) -> list[Result | LimitError]:
    """Make all the calls in one trip. Each has the limits to itself, and one that ends the worker costs only itself."""
    seconds, memory = getattr(limits.settings, setting), limits.settings.max_memory
    request = pickle.dumps((function, calls, seconds, memory))
    with _a_worker() as worker:
        outcome, value = worker.ask(request, seconds, limits.clock)
        # It may have been killed from outside, or be full of what earlier pages left in its caches.
        if outcome in ("died", "memory") and not worker.was_fresh and len(calls) == 1:
            outcome, value = worker.ask(request, seconds, limits.clock)
    if outcome == "done":
        return [RefusedError(result) if is_refused else result for is_refused, result in value]
    if len(calls) > 1:
        return [run_each_in_sandbox(limits, setting, function, [arguments])[0] for arguments in calls]
    reasons = {
        "time": f"the analysis took longer than analysis.{setting} ({seconds:g} s)",
        "memory": f"the analysis needed more than analysis.max_memory ({in_bytes(memory)})",
        "crashed": f"the analysis met a fault of its own ({value}); please report it with this page",
        "died": f"the analysis crashed ({value}), perhaps for want of memory; see analysis.max_memory",
    }
    return [LimitError(reasons[outcome])]


class _Worker:
    """Its process is started when it is first needed and again after each failure."""

    def __init__(self) -> None:
        self.was_fresh = False
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, request: bytes, seconds: float, clock: Clock) -> tuple[str, Any]:
        self.was_fresh = self._process is None
        process = self._process = self._process or self._start()
        try:
            outcome, value = self._exchange(process, request, time.monotonic() + _PATIENCE * seconds + 30, clock)
        except BaseException:
            self.stop()
            raise
        if outcome != "done":
            self.stop()
        return outcome, value

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(BrokenPipeError), process:  # Leaving the block closes its pipes and waits for it.
                pass

    def _start(self) -> subprocess.Popen[bytes]:
        command = python_running("monitor.workers.sandbox")
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self._process = process
        assert process.stdin is not None
        with suppress(AttributeError, OSError):  # On Linux, a whole page then passes at once.
            fcntl.fcntl(process.stdin, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        # A worker that cannot run at all is no fault of the page's, and must not be recorded as one.
        if self._exchange(process, _GREETING, time.monotonic() + 120, None)[0] != "done":
            self.stop()
            raise DomdriftError("The analysis worker did not start. Check the installation, and that memory is free.")
        return process

    @staticmethod
    def _exchange(
        process: subprocess.Popen[bytes], request: bytes, deadline: float, clock: Clock | None
    ) -> tuple[str, Any]:
        assert process.stdin is not None and process.stdout is not None
        with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
            process.stdin.write(request)
            process.stdin.flush()
            while not select.select([process.stdout], [], [], _POLL_SECONDS)[0]:
                if clock:
                    clock.raise_if_stopping()
                if time.monotonic() > deadline:
                    return "time", None
            return cast(tuple[str, Any], pickle.load(process.stdout))
        status = process.wait()
        return ("time", None) if status == -signal.SIGPROF else ("died", f"exit status {status}")


_GREETING = pickle.dumps((int, [()], 60.0, 2**62))
_workers = [_Worker() for _ in range(MOST_WORKERS)]
# The one that was used last is taken first, so that the others never start unless they are needed.
_idle: LifoQueue[_Worker] = LifoQueue()
for _one in _workers:
    _idle.put(_one)
    atexit.register(_one.stop)


_this_thread = threading.local()


def share_workers(permits: threading.Semaphore) -> None:
    """From now on, this thread takes one of the permits for as long as it has a worker."""
    _this_thread.permits = permits


@contextmanager
def sharing_workers(permits: threading.Semaphore) -> Iterator[None]:
    """Do as `share_workers` does, within the block."""
    before = getattr(_this_thread, "permits", nullcontext())
    share_workers(permits)
    try:
        yield
    finally:
        _this_thread.permits = before


@contextmanager
def _a_worker() -> Iterator[_Worker]:
    with getattr(_this_thread, "permits", nullcontext()):
        worker = _idle.get()
        try:
            yield worker
        finally:
            _idle.put(worker)
