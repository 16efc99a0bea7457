"""Undoes what a clock that was ahead has left in the store, which would otherwise wait for that time to come."""

import logging
from datetime import datetime, timedelta

from analysis.base.plain_text import counted
from analysis.base.times import format_time
from monitor.config.schedule import Adaptive, parse_schedule
from monitor.home import Home
from monitor.pages.due_times import follow_changed_schedules, rules_of
from snapshots.db.store import Connection
from snapshots.maintenance import future_times
from snapshots.tables import captures, pages

# Machines on one store do not agree to the second.
_SLACK = timedelta(seconds=30)
_LONGEST_WRONG = timedelta(days=2)

log = logging.getLogger(__name__)


def follow_clock(home: Home) -> None:
    now, settings = home.clock.now(), home.settings.schedule
    follow_changed_schedules(home.store, settings)
    with home.store.read() as db:
        latest, is_ahead = future_times.latest_due(db, now, *rules_of(settings)), future_times.has_any(db, now + _SLACK)
    limits = {}
    for text, due_at in latest.items():
        schedule = parse_schedule(text or settings.check)
        schedule = Adaptive(timedelta(seconds=settings.adaptive_max)) if isinstance(schedule, Adaptive) else schedule
        if due_at > (limit := schedule.next_after(now + _SLACK, settings.zone)):
            limits[text] = limit
    if limits or is_ahead:
        with home.store.write() as db:
            moved = sum(future_times.make_due(db, text, limit, now) for text, limit in limits.items())
            future_times.bring_back(db, now + _SLACK, now)
        if moved:
            log.warning(
                "%s due later than any schedule allows, as after a wrong clock.",
                counted(moved, "page was", "pages were"),
            )


def time_in_order(db: Connection, page_id: int, now: datetime) -> datetime:
    """The time for a new capture, which must be the page's latest.

    Captures from a clock that was ahead are given the present time, and keep their own in their attempts. If that would
    flatten a long history, it is the present clock that is doubted, and the new capture takes the time of the last.
    """
    latest = captures.latest(db, page_id)
    if latest is None or latest.captured_at <= now or latest.source == "imported":
        return now
    first = captures.following(db, page_id, (now, 2**62), 1)[0].captured_at
    is_brief = latest.captured_at - first <= max(_LONGEST_WRONG, first - now)
    is_plausible = now >= (pages.added_at(db, page_id) or now) - _LONGEST_WRONG
    if latest.captured_at <= now + _SLACK or not (is_brief and is_plausible):
        return latest.captured_at
    log.warning("Captures dated up to %s were given the present time.", format_time(latest.captured_at))
    future_times.redate_captures(db, page_id, now)
    return now
