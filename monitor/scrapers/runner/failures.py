"""Describes an exception, with the place in the user's source that it came from."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from itertools import islice
from types import TracebackType

from .channel import Message
from .source_modules import SourceModules


class RunError(Exception):
    """Raised by the runner itself. `kind` is the value of a FailureKind."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def failure_of(error: BaseException, source: SourceModules, kind: str | None = None) -> Message:
    # A library wraps what its transport raises.
    ours = next((cause for cause in _causes(error) if isinstance(cause, RunError)), None)
    if ours:
        found, message = ours.kind, str(ours)
    elif isinstance(error, MemoryError):
        found, message = "memory", "MemoryError"
    else:
        found = "setup" if isinstance(error, ImportError) else "exception"
        message = f"{type(error).__name__}: {_text_of(error)}".removesuffix(": ")
    places = (_place_of(cause, source) for cause in _causes(error))
    return {"kind": kind or found, "message": message, "place": next(filter(None, places), None)}


def _text_of(error: BaseException) -> str:
    try:
        return str(error)[:2000]
    except Exception:  # noqa: BLE001
        return ""


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _place_of(error: BaseException, source: SourceModules) -> Message | None:
    if isinstance(error, SyntaxError) and error.filename and source.holds(error.filename):
        return {"file": error.filename[len(source.folder) :], "line": error.lineno or 1}
    innermost: TracebackType | None = None
    step = error.__traceback__
    for frame, _ in traceback.walk_tb(step):
        assert step is not None
        if source.holds(frame.f_code.co_filename):
            innermost = step
        step = step.tb_next
    if innermost is None:
        return None
    code = innermost.tb_frame.f_code
    place = {"file": code.co_filename[len(source.folder) :], "line": innermost.tb_lineno or code.co_firstlineno}
    if hasattr(code, "co_positions") and innermost.tb_lasti >= 0:
        _, *rest = next(islice(code.co_positions(), innermost.tb_lasti // 2, None))
        place.update(zip(("end_line", "column", "end_column"), rest))
    return place
