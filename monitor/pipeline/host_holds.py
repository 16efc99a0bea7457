"""The servers that are left alone for a time: those that asked us to wait, and those that keep timing out."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from analysis.base.times import format_time
from monitor.base.urls import server_of
from monitor.fetch.fetch_errors import is_timeout
from monitor.fetch.fetcher import retry_after
from monitor.home import Home
from snapshots.db.store import Connection
from snapshots.tables import marks
from snapshots.tables.captures import Capture
from snapshots.tables.marks import Mark

_ASKED = "asked_to_wait:"
_LONGEST_WAIT = timedelta(days=1)
_TIMEOUTS_IN_A_ROW = 3
_LONGEST_BACK_OFF = timedelta(hours=1)
_MOST_SERVERS = 10_000


@dataclass(frozen=True)
class Hold:
    until: datetime
    reason: str
    was_asked: bool  # Then not even a confirmation is fetched.


class HostHolds:
    """A server's own wish is stored, and so binds every process. Timeouts are counted by each for itself."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._timeouts: dict[str, tuple[int, datetime]] = {}  # How many in a row, and when the last ended.

    def on(self, db: Connection, url: str) -> Hold | None:
        server, now = server_of(url), self._home.clock.now()
        if (asked := marks.get(db, _ASKED + server)) and now < asked.at <= now + _LONGEST_WAIT:
            return Hold(asked.at, f"its server asked us to wait until {format_time(asked.at)}", True)
        count, last = self._timeouts.get(server, (0, now))
        if count < _TIMEOUTS_IN_A_ROW:
            return None
        pause = timedelta(seconds=self._home.settings.fetch.timeout) * 2 ** min(count - 2, 20)
        until = last + min(pause, _LONGEST_BACK_OFF)
        return Hold(until, f"its server has timed out {count} times in a row", False) if last <= now < until else None

    def note(self, url: str, capture: Capture) -> None:
        server, now = server_of(url), self._home.clock.now()
        count = self._timeouts.pop(server, (0, now))[0]
        if is_timeout(capture.error) and len(self._timeouts) < _MOST_SERVERS:
            self._timeouts[server] = count + 1, now
        if capture.status in (429, 503) and (seconds := retry_after(capture.headers, now)) > 0:
            until = now + timedelta(seconds=min(seconds, _LONGEST_WAIT.total_seconds()))
            with self._home.store.write() as db:
                marks.remove_past(db, _ASKED, now)
                marks.put(db, _ASKED + server, Mark(until))
