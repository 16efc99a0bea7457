"""One page's settings and state, with its secrets hidden."""

from monitor.base.secrets import masked, without_login
from monitor.config.settings import ScheduleSettings
from reports.messages.change_rate_text import estimated_rate, rate_of_change, region_lines
from snapshots.db.store import Store
from snapshots.queries.page_health import Health, health_by_page
from snapshots.tables import captures, decisions, pages, series
from snapshots.tables.pages import Page, State

# These say what is wanted and never who asks, so they can be shown.
HARMLESS_HEADERS = frozenset({"accept", "accept-language", "content-type", "user-agent"})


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
    return {
        **{name: getattr(page, name) for name in ("name", "id", "url", "site", "tags", "rank", "state")},
        "schedule": page.options.schedule or settings.check,
        **_request(page),
        **{name: getattr(page.options, name) for name in ("region", "ignore", "sensitivity", "owner", "stale_after")},
        "read_as": page.options.read_as,
        "captures": stored,
        "checked_at": row.get("captured_at"),
        "due_at": page.due_at if page.state is State.ACTIVE and not page.options.pushed else None,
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


def _request(page: Page) -> dict[str, object]:
    options = page.options
    return {
        "method": options.method,
        "headers": {
            name: value if name.lower() in HARMLESS_HEADERS else masked(value)
            for name, value in options.headers.items()
        },
        "cookies": {name: masked(value) for name, value in options.cookies.items()},
        "body": options.body and masked(options.body),
        "login": options.login and masked(options.login),
        "proxy": options.proxy and without_login(options.proxy),
        **{name: getattr(options, name) for name in ("robots", "browser", "wait_for", "login_state", "pushed")},
    }
