"""One request at a time for each host, with a pause between."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from monitor.base.clock import Clock


@dataclass
class _Gate:
    lock: threading.Lock = field(default_factory=threading.Lock)
    last_request: datetime | None = None
    pause: float = 0


class HostGates:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._gates: dict[str, _Gate] = {}

    @contextmanager
    def turn(self, host: str, pause: float) -> Iterator[None]:
        gate = self._gates.setdefault(host, _Gate())
        with gate.lock:
            waited = (self._clock.now() - gate.last_request).total_seconds() if gate.last_request else pause
            self._clock.sleep(min(pause, pause - waited))  # No longer than the pause, should the clock step back.
            try:
                yield
            finally:
                gate.last_request, gate.pause = self._clock.now(), pause

    def ready_in(self, host: str) -> float:
        if not (gate := self._gates.get(host)) or not gate.last_request:
            return 0
        waited = (self._clock.now() - gate.last_request).total_seconds()
        return max(gate.pause - waited, 0) if waited >= 0 else 0

    def forget_idle(self, seconds: float) -> None:
        now = self._clock.now()
        for host, gate in list(self._gates.items()):
            if gate.last_request and not gate.lock.locked() and (now - gate.last_request).total_seconds() >= seconds:
                self._gates.pop(host, None)
