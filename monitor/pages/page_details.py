"""One page's settings and state, with its secrets hidden."""

from analysis.base.secrets import hide_in
from monitor.base.page_secrets import hidden_page, secrets_of
from monitor.config.settings import ScheduleSettings
from reports.messages.change_rate_text import estimated_rate, rate_of_change, region_lines
from snapshots.db.store import Store
from snapshots.queries.page_health import Health, health_by_page
from snapshots.tables import captures, decisions, pages, series
from snapshots.tables.pages import Page, State

_REQUEST_OPTIONS: tuple[str, ...] = ("method", "headers", "cookies", "body", "login", "proxy", "robots", "browser")
_REQUEST_OPTIONS += ("wait_for", "login_state", "pushed")


def describe_page(store: Store, settings: ScheduleSettings, page: Page) -> dict[str, object]:
    with store.read() as db:
        page_state = series.progress(db, page.id).page_state
        decided = decisions.of_page(db, page.id)
        last = captures.latest(db, page.id)
        last = last if last and pages.is_of_present_url(db, page.id, last.id) else None
        health = health_by_page(db).get(page.id, Health.OK)
        row = (series.row_of(db, last.id) if last else None) or {}
        stored = captures.count(db, page.id)
    region_stats, rate = page_state.region_stats, page_state.change_rate.per_day
    shown = hidden_page(page)
    details = {
        **{name: getattr(shown, name) for name in ("name", "id", "url", "site", "tags", "rank", "state")},
        "schedule": page.options.schedule or settings.check,
        **{name: getattr(shown.options, name) for name in _REQUEST_OPTIONS},
        **{name: getattr(page.options, name) for name in ("region", "ignore", "sensitivity", "owner", "stale_after")},
        "read_as": page.options.read_as,
        "captures": stored,
        "checked_at": row.get("captured_at"),
        "due_at": page.due_at if page.state is State.ACTIVE and page.options.is_fetched else None,
        "health": health.value,
        "verdict": row.get("verdict"),
        "reason": row.get("reason"),
        "status": last and last.status,
        "attempts": (last and len(last.attempts)) or None,
        "final_url": last.attempts[-1].url if last and last.attempts else None,
        "kind": region_stats.kind,
        "rate_of_change": rate_of_change(region_stats),
        "changes_per_day": rate and float(f"{rate:.3g}"),
        "estimate": estimated_rate(page_state.change_rate),
        "regions": region_lines(region_stats),
        "decisions": [f"{made.kind} on capture {made.capture_id} {made.note}".strip() for made in decided],
    }
    # A redirect can move a credential to where its name no longer shows what it is.
    secrets = secrets_of(page)
    return details | {name: hide_in(details[name], secrets) for name in ("reason", "final_url")}
