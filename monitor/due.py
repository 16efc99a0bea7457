"""When each page is next due. The times live in the store, in UTC, so that downtime is caught up once."""

from monitor.alerting.lifecycle import confirmable_at
from monitor.home import Home
from monitor.schedule import parse_schedule
from snapshots import captures, pages, standings
from snapshots.pages import Page
from snapshots.store import Connection


def due_urls(db: Connection, home: Home) -> dict[int, str]:
    """By page id: those that are due, and those whose pending incident needs its one confirming fetch."""
    now = home.clock.now()
    due = pages.active_urls(db, now)
    for pending in standings.pending(db):
        if (pending.checked_at or pending.noticed_at) < confirmable_at(home, pending.noticed_at) <= now:
            due[pending.page_id] = pending.url
    return due


def plan_next_check(db: Connection, home: Home, page: Page) -> None:
    text, rule = _schedule_of(home, page)
    due_at = parse_schedule(text).next_after(home.clock.now(), home.settings.schedule.zone, page.due_at)
    if page.due_at and home.clock.now() < page.due_at < due_at and standings.has_pending(db, page.id):
        return  # A confirming fetch is an extra one.
    pages.set_due(db, page.id, due_at, rule)


def follow_changed_schedules(home: Home) -> None:
    """Work out the due time again, from the last check, for pages whose schedule has been changed."""
    settings = home.settings.schedule
    with home.store.read() as db:
        changed = pages.due_by_other_rule(db, settings.check, str(settings.zone))
    if not changed:
        return
    with home.store.write() as db:
        for page in changed:
            text, rule = _schedule_of(home, page)
            last = captures.latest(db, page.id)
            due_at = parse_schedule(text).next_after(last.captured_at, settings.zone) if last else None
            pages.set_due(db, page.id, due_at, rule)


def _schedule_of(home: Home, page: Page) -> tuple[str, str]:
    text = page.options.schedule or home.settings.schedule.check
    return text, f"{text} in {home.settings.schedule.zone}"
