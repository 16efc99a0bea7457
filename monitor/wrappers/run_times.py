"""When each scraper that fetches for itself is next due."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from monitor.config.schedule import parse_schedule
from monitor.home import Home
from monitor.wrappers.registry import Wrapper
from snapshots.db.store import Connection
from snapshots.tables import scraper_pages

_AT_ONCE = datetime.min.replace(tzinfo=UTC)
_CLOCK_SLACK = timedelta(minutes=5)


class RunTimes:
    """A scraper follows the schedule of its start pages, which is the home's unless the user gave one its own."""

    def __init__(self, db: Connection, home: Home) -> None:
        self._settings, self._now = home.settings.schedule, home.clock.now()
        self._own: dict[str, list[str]] = defaultdict(list)
        for name, schedule in scraper_pages.own_schedules(db):
            self._own[name].append(schedule)

    def due_at(self, wrapper: Wrapper) -> datetime | None:
        """Return None if it has never been run, or if the clock has since been set back."""
        ran_at = wrapper.row.ran_at
        if ran_at is None or ran_at > self._now + _CLOCK_SLACK:
            return None
        schedules = self._own.get(wrapper.name) or [self._settings.check]
        return min(_next_after(schedule, ran_at, self._settings.zone) for schedule in schedules)

    def is_due(self, wrapper: Wrapper) -> bool:
        retry_at = wrapper.row.retry_at
        return (self.due_at(wrapper) or _AT_ONCE) <= self._now or bool(retry_at and retry_at <= self._now)


@lru_cache(maxsize=16_384)
def _next_after(schedule: str, ran_at: datetime, zone: ZoneInfo) -> datetime:
    return parse_schedule(schedule).next_after(ran_at, zone)
