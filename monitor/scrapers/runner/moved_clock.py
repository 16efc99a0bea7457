"""Shows the scraper the time of its run, still moving, so that a recording reads tomorrow as it read today."""

from __future__ import annotations

import ctypes
import datetime
import gc
import os
import sys
import time
from collections.abc import Callable
from typing import Any

_real_time = time.time
_UTC = datetime.timezone.utc  # noqa: UP017 (Its shorter name came with Python 3.11.)
_CLOSE_ENOUGH_SECONDS = 600


class MovedClock:
    def __init__(self, is_source: Callable[[str], bool]) -> None:
        self._is_source, self._offset = is_source, 0.0
        self._is_importing = False
        self._read_at_import: float | None = None

    def install(self) -> None:
        """Change the functions in place, so that it does not matter how a module has imported them."""
        now, localtime, gmtime, strftime = self._now, time.localtime, time.gmtime, time.strftime
        vars(time).update(
            time=lambda: now(),
            time_ns=lambda: int(now() * 1e9),
            localtime=lambda seconds=None: localtime(now() if seconds is None else seconds),
            gmtime=lambda seconds=None: gmtime(now() if seconds is None else seconds),
            strftime=lambda pattern, moment=None: strftime(pattern, moment or localtime(now())),
        )
        _set_methods(datetime.date, today=lambda cls: cls.fromtimestamp(now()))
        _set_methods(
            datetime.datetime,
            now=lambda cls, tz=None: cls.fromtimestamp(now(), tz),
            utcnow=lambda cls: cls.fromtimestamp(now(), _UTC).replace(tzinfo=None),
        )

    def set(self, seconds: float, zone: str | None, *, is_importing: bool = False) -> None:
        self._offset, self._is_importing = seconds - _real_time(), is_importing
        if zone and zone != os.environ.get("TZ"):
            os.environ["TZ"] = zone
            time.tzset()

    def has_outdated_the_import(self) -> bool:
        """Tell whether a module read the time as it was imported, and would read another now. It is then forgotten."""
        then, now = self._read_at_import, _real_time() + self._offset
        if then is None:
            return False
        if abs(now - then) < _CLOSE_ENOUGH_SECONDS and time.localtime(then)[:3] == time.localtime(now)[:3]:
            return False
        self._read_at_import = None
        return True

    def _now(self) -> float:
        seconds = _real_time() + self._offset
        if self._is_importing and self._read_at_import is None and self._is_asked_by_source():
            self._read_at_import = seconds
        return seconds

    def _is_asked_by_source(self) -> bool:
        frame: Any = sys._getframe(2)
        while frame and "importlib" not in frame.f_code.co_filename and "/logging/" not in frame.f_code.co_filename:
            if self._is_source(frame.f_code.co_filename):
                return True
            frame = frame.f_back
        return False


def _set_methods(kind: type, **methods: Callable[..., Any]) -> None:
    """A subclass in its place would upset pandas and pickle, so the built-in type's own table is changed."""
    gc.get_referents(vars(kind))[0].update({name: classmethod(method) for name, method in methods.items()})
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))
