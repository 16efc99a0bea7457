"""The servers that are left alone for a time: those that asked us to wait, and those that keep timing out."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from analysis.base.times import format_time
from monitor.base.urls import server_of
from monitor.fetch.fetch_errors import is_timeout
from monitor.fetch.fetcher import retry_after as seconds_to_wait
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

    def reason_for(self, url: str) -> str | None:
        with self._home.store.read() as db:
            hold = self.on(db, url)
        return hold.reason if hold else None

    def note(self, url: str, capture: Capture) -> None:
        self.note_answer(url, capture.status, capture.headers.get("retry-after"), capture.error)

    def note_answer(self, url: str, status: int | None, retry_after: str | None, error: str | None) -> None:
        server, now = server_of(url), self._home.clock.now()
        count = self._timeouts.pop(server, (0, now))[0]
        if is_timeout(error) and len(self._timeouts) < _MOST_SERVERS:
            self._timeouts[server] = count + 1, now
        if status in (429, 503) and (seconds := seconds_to_wait({"retry-after": retry_after or ""}, now)) > 0:
            until = now + timedelta(seconds=min(seconds, _LONGEST_WAIT.total_seconds()))
            with self._home.store.write() as db:
                marks.remove_past(db, _ASKED, now)
                marks.put(db, _ASKED + server, Mark(until))
