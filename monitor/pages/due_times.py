"""When each page is next due. The times live in the store, in UTC, so that downtime is caught up once."""

from datetime import datetime, timedelta

from monitor.alerts.lifecycle import confirmable_at
from monitor.base.clock import Clock
from monitor.config.schedule import Adaptive, Schedule, parse_schedule
from monitor.config.settings import AlertSettings, ScheduleSettings
from snapshots.db.store import Connection, Store
from snapshots.queries import alert_context
from snapshots.tables import captures, pages, series
from snapshots.tables.pages import Page

_PAGES_PER_COMMIT = 500


def is_due(page: Page, clock: Clock) -> bool:
    is_fetched = page.state is pages.State.ACTIVE and page.options.is_fetched
    return is_fetched and (page.due_at is None or page.due_at <= clock.now())


def to_confirm(db: Connection, settings: AlertSettings, clock: Clock, page_id: int | None = None) -> dict[int, str]:
    """The URLs, by page id, of the pages whose pending incident needs its one confirming fetch."""
    if page_id is not None and not alert_context.has_pending(db, page_id):
        return {}
    now = clock.now()
    return {
        pending.page_id: pending.url
        for pending in alert_context.pending(db, page_id)
        if (pending.checked_at or pending.noticed_at) < confirmable_at(settings, pending.noticed_at) <= now
    }


def put_off(db: Connection, settings: ScheduleSettings, clock: Clock, page: Page, until: datetime) -> None:
    """Or to its next check, if that is sooner."""
    if is_due(page, clock):
        schedule, rule = _schedule_of(db, settings, page)
        pages.set_due(db, page.id, min(until, schedule.next_after(clock.now(), settings.zone, page.due_at)), rule)


def plan_next_check(db: Connection, settings: ScheduleSettings, clock: Clock, page: Page) -> None:
    schedule, rule = _schedule_of(db, settings, page)
    due_at = schedule.next_after(clock.now(), settings.zone, page.due_at)
    if page.due_at and clock.now() < page.due_at < due_at and alert_context.has_pending(db, page.id):
        return  # A confirming fetch is an extra one.
    pages.set_due(db, page.id, due_at, rule)


def adapt_next_check(db: Connection, settings: ScheduleSettings, page: Page, checked_at: datetime) -> None:
    """A due time is set as a capture is stored. An adaptive one is set again, once it is known what that showed."""
    if (page.options.schedule or settings.check).strip().lower() == "adaptive":
        schedule, rule = _schedule_of(db, settings, page)
        pages.set_due(db, page.id, schedule.next_after(checked_at, settings.zone), rule)


def follow_changed_schedules(store: Store, settings: ScheduleSettings) -> None:
    """Work out the due time again, from the last check, for pages whose schedule has been changed."""
    while True:
        with store.read() as db:
            changed = pages.due_by_other_rule(db, rules_of(settings), _PAGES_PER_COMMIT)
        if not changed:
            return
        with store.write() as db:
            for page in sorted(changed, key=lambda page: page.id):
                schedule, rule = _schedule_of(db, settings, page)
                last = captures.latest(db, page.id)
                due_at = schedule.next_after(last.captured_at, settings.zone) if last else None
                pages.set_due(db, page.id, due_at, rule)
        if len(changed) < _PAGES_PER_COMMIT:  # Or two machines with different settings could keep each other here.
            return


def rules_of(settings: ScheduleSettings) -> tuple[str, str]:
    """All that a due time depends on: by the default schedule, and by a page's own. Editing that clears its rule."""
    circumstances = f"{settings.zone}, {settings.adaptive_min:.0f} to {settings.adaptive_max:.0f} s"
    return f"{settings.check} in {circumstances}", f"its own in {circumstances}"


def _schedule_of(db: Connection, settings: ScheduleSettings, page: Page) -> tuple[Schedule, str]:
    text = page.options.schedule or settings.check
    if isinstance(schedule := parse_schedule(text), Adaptive):
        change_rate = series.progress(db, page.id).page_state.change_rate
        schedule = Adaptive(
            timedelta(seconds=round(change_rate.interval(settings.adaptive_min, settings.adaptive_max)))
        )
    return schedule, rules_of(settings)[bool(page.options.schedule)]
