"""Keeps a connection open for a moment, as the next request to its server often follows at once."""

import threading
import time

from monitor.fetch.addresses import AddressPolicy
from monitor.fetch.connections import Connection, Origin, Route
from monitor.fetch.deadlines import Deadlines

# Many servers close a connection after five seconds of silence.
_IDLE_SECONDS = 4.0
_MOST_IDLE = 64
# A host that is never idle must still be looked up, and its certificate checked, now and then.
_LONGEST_LIFE_SECONDS = 300


class IdleConnections:
    """Holds at most one connection for each origin. Safe to use from many threads."""

    def __init__(self, seconds: float = _IDLE_SECONDS, most: int = _MOST_IDLE) -> None:
        self._seconds = seconds
        self._most = most
        self._idle: dict[Origin, tuple[Connection, float]] = {}  # With the time to close it, the soonest first.
        self._lock = threading.Lock()
        self._deadlines = Deadlines()

    def take(self, route: Route, reach: AddressPolicy) -> Connection | None:
        """Return an open connection that was made by the same route, to an address that `reach` admits."""
        with self._lock:
            if route.origin not in self._idle:
                return None
            connection, _ = self._idle.pop(route.origin)
        is_young = time.monotonic() < connection.opened_at + _LONGEST_LIFE_SECONDS
        if connection.route == route and is_young and reach.admits(connection.address) and connection.is_quiet():
            return connection
        connection.close()
        return None

    def keep(self, connection: Connection) -> None:
        """Hold the connection until it is taken, its time is up, or newer ones need its place."""
        origin = connection.route.origin
        with self._lock:
            if origin in self._idle:
                self._close(origin)
            self._idle[origin] = connection, time.monotonic() + self._seconds
        self._close_oldest()

    def _close_oldest(self) -> None:
        """Close those that are too many or whose time is up, and come back when that of the next is."""
        with self._lock:
            while True:
                if not self._idle:
                    return
                origin, (_, closes_at) = next(iter(self._idle.items()))
                if len(self._idle) <= self._most and time.monotonic() < closes_at:
                    break
                self._close(origin)
        self._deadlines.set(self._close_oldest, closes_at)  # Outside our lock, as it calls back under its own.

    def _close(self, origin: Origin) -> None:
        connection, _ = self._idle.pop(origin)
        connection.close()
