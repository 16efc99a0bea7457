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
                gate.last_request = self._clock.now()

    def forget_idle(self, seconds: float) -> None:
        """Call between rounds."""
        now = self._clock.now()
        self._gates = {
            host: gate
            for host, gate in self._gates.items()
            if gate.lock.locked() or (gate.last_request and (now - gate.last_request).total_seconds() < seconds)
        }
