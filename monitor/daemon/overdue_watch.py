"""Raises one incident when pages that are due go unchecked."""

from datetime import datetime, timedelta

from analysis.base.plain_text import counted
from analysis.base.times import format_time
from monitor.alerts.lifecycle import end_incident, raise_incident
from monitor.daemon.jobs import Job
from monitor.home import Home
from snapshots.queries import health
from snapshots.tables.incidents import OVERDUE, Evidence

# Pages that are not checked can hide anything.
_SEVERITY = 80
_MOST_NAMED = 10
# A longer gap between two looks means that the machine slept, or that its clock was set.
_LONGEST_GAP = timedelta(minutes=5)


class OverdueWatch:
    """Follows the pages that were due at one moment until all are checked, and counts the time without progress.

    Lateness alone would not do: after downtime, or in a long round, pages are late and nothing is wrong.
    """

    def __init__(self, home: Home, round_: Job) -> None:
        self._home, self._round = home, round_
        self._due_by = self._looked_at = home.clock.now()
        self._left = 0
        self._waited = timedelta()

    def look(self, *, excused: bool = False) -> None:
        """`excused` when the cause is known, and has its own alert."""
        home, now = self._home, self._home.clock.now()
        with home.store.read() as db:
            left, raised = health.count_due(db, self._due_by), health.has_ongoing(db, None, OVERDUE)
        if excused or not 0 < self._left <= left or self._round_ahead_advanced():
            self._waited = timedelta()
        else:
            self._waited += max(timedelta(), min(now - self._looked_at, _LONGEST_GAP))
        self._left, self._looked_at = left, now
        if not left:
            self._due_by = now
        limit = home.settings.operations.overdue_after
        if raised and not (left and limit):
            with home.store.write() as db:
                end_incident(db, home.settings.alerts, home.clock, OVERDUE, quietly=not limit)
        elif not raised and 0 < limit <= self._waited.total_seconds():
            self._raise(now)

    def _round_ahead_advanced(self) -> bool:
        """Later rounds do not count: they have passed these pages over."""
        began = self._round.running_since
        return began is not None and began <= self._looked_at < self._round.advanced_at

    def _raise(self, now: datetime) -> None:
        with self._home.store.write() as db:
            late = counted(health.count_due(db, now), "page is", "pages are")
            reason = f"{late} due, and checks have not advanced for {self._waited.total_seconds() / 60:.0f} min"
            named = tuple(f"{name}, due at {format_time(at)}" for name, at in health.longest_due(db, now, _MOST_NAMED))
            raise_incident(
                db,
                self._home.settings.alerts,
                self._home.clock,
                OVERDUE,
                Evidence(reason, _SEVERITY, named, ("status",)),
            )
