"""Calls a function when its time is up. One thread serves all: a timer for each exchange is a tenth of its cost."""

import math
import threading
import time
from collections.abc import Callable


class Deadlines:
    def __init__(self) -> None:
        self._due: dict[Callable[[], None], float] = {}
        self._changed = threading.Condition()
        self._wakes_at = math.inf
        self._watcher: threading.Thread | None = None

    def set(self, action: Callable[[], None], deadline: float) -> None:
        """By `time.monotonic`. The action must be quick, and must not raise."""
        with self._changed:
            if not (self._watcher and self._watcher.is_alive()):
                self._watcher = threading.Thread(target=self._watch, daemon=True)
                self._watcher.start()
            self._due[action] = deadline
            if deadline < self._wakes_at:
                self._changed.notify()

    def cancel(self, action: Callable[[], None]) -> None:
        """Once this returns, the action is not running and will not run."""
        with self._changed:
            self._due.pop(action, None)

    def _watch(self) -> None:
        with self._changed:
            while True:
                now = time.monotonic()
                for action in [action for action, deadline in self._due.items() if deadline <= now]:
                    del self._due[action]
                    action()
                self._wakes_at = min(self._due.values(), default=math.inf)
                self._changed.wait(min(self._wakes_at - now, threading.TIMEOUT_MAX) if self._due else None)
