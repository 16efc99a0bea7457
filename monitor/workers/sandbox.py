"""The analysis worker: a process that runs pure functions under limits of time and memory, which the system enforces.

A page that stalls or crashes the parser, a selector or a regular expression ends only this process.
"""

import gc
import pickle
import resource
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

from analysis.base.errors import DomdriftError

# What a repair or a survey leaves behind holds whole pages, and is too few objects to set off the collector.
_SECONDS_PER_COLLECTION = 1.5


def serve(requests: BinaryIO, answers: BinaryIO) -> None:
    """Until the parent closes the pipe, or dies."""
    # The parent decides when to stop; a signal to the whole group must not look like a crash.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    gc.set_threshold(50_000, 20, 20)
    collected_at = 0.0
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            answers.write(_answer(requests))
            answers.flush()
            if time.process_time() > collected_at + _SECONDS_PER_COLLECTION:
                gc.collect()
                collected_at = time.process_time()


def _answer(requests: BinaryIO) -> bytes:
    function, calls, seconds, memory = pickle.load(requests)
    _, ceiling = resource.getrlimit(resource.RLIMIT_AS)
    with suppress(ValueError, OSError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_AS, (memory if ceiling < 0 else min(memory, ceiling), ceiling))
    try:
        return pickle.dumps(("done", [_call(function, arguments, seconds) for arguments in calls]))
    except MemoryError:
        return _OUT_OF_MEMORY
    except Exception as error:  # noqa: BLE001 - told to the parent, which carries on with the other pages
        return pickle.dumps(("crashed", type(error).__name__))
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, (ceiling, ceiling))


def _call(function: Callable[..., object], arguments: tuple[object, ...], seconds: float) -> tuple[bool, object]:
    """Return whether the function refused its input, and its reason or its result."""
    # CPU time, so that a busy machine fails nothing. The signal's default is to end the process, even within C code.
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        return False, function(*arguments)
    except DomdriftError as error:
        return True, str(error)


_OUT_OF_MEMORY = pickle.dumps(("memory", None))


def main() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    serve(sys.stdin.buffer, answers)
