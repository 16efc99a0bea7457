"""A fetcher that can say how long a host must be left alone, so that its next batch waits on any machine."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from monitor.base.clock import Clock
from monitor.config.settings import FetchSettings
from monitor.fetch.fetcher import Fetcher
from monitor.fetch.throttle import HostGates


class PacedFetcher(Fetcher):
    def __init__(self, settings: FetchSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._gates = self._noting = _NotingGates(clock)

    @property
    def rested_at(self) -> float:
        """When the pauses after this thread's requests end, Crawl-delay included, by the monotonic clock."""
        return self._noting.own.rested_at


class _Note(threading.local):
    rested_at = 0.0


class _NotingGates(HostGates):
    def __init__(self, clock: Clock) -> None:
        super().__init__(clock)
        self.own = _Note()

    @contextmanager
    def turn(self, host: str, pause: float) -> Iterator[None]:
        try:
            with super().turn(host, pause):
                yield
        finally:
            self.own.rested_at = max(self.own.rested_at, time.monotonic() + pause)

    def forget_idle(self, seconds: float) -> None:
        """Safe beside fetches, as a busy worker is never between rounds."""
        now = self._clock.now()
        for host, gate in list(self._gates.items()):
            if gate.last_request and not gate.lock.locked() and (now - gate.last_request).total_seconds() >= seconds:
                del self._gates[host]
