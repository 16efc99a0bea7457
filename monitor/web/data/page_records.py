"""The pages, each with its health and latest verdict, as records for the dashboard and the API."""

from typing import Any

from snapshots.db.store import Store
from snapshots.queries import pagination
from snapshots.queries.page_health import Health, health_by_page
from snapshots.queries.pagination import PageFilter
from snapshots.tables import pages, series
from snapshots.tables.pages import Page

Record = dict[str, Any]


def page_records(
    store: Store, wanted: PageFilter, offset: int, limit: int, recent: int = 1
) -> tuple[list[Record], int]:
    """Each with its last few captures under `recent`; and how many pages match in all."""
    with store.read() as db:
        ids, total = pagination.page_ids(db, wanted, offset, limit)
        found = {page.id: page for page in pages.with_ids(db, ids)}
        health = health_by_page(db)
        return [_listed(found[one], pagination.recent_rows(db, one, recent), health) for one in ids], total


def page_record(store: Store, page: Page) -> Record:
    with store.read() as db:
        return _listed(page, pagination.recent_rows(db, page.id, 1), health_by_page(db))


def page_counts(store: Store, wanted: PageFilter) -> tuple[dict[Health, int], dict[str, int]]:
    """By health and by verdict, each under the rest of the filter."""
    with store.read() as db:
        return pagination.count_health(db, wanted), pagination.count_verdicts(db, wanted)


def narrowed(store: Store, wanted: PageFilter) -> PageFilter:
    """Return a filter that chooses the same pages, and is cheaper to apply several times."""
    with store.read() as db:
        return pagination.narrowed(db, wanted)


def tags_by_use(store: Store, text: str, offset: int, limit: int) -> tuple[list[tuple[str, int]], int]:
    with store.read() as db:
        return pagination.tags_by_use(db, text, offset, limit)


def _listed(page: Page, recent: list[series.SeriesRow], health: dict[int, Health]) -> Record:
    last = recent[-1] if recent else {}
    own = {name: getattr(page, name) for name in ("id", "name", "url", "site", "tags", "rank", "state")}
    told = {"verdict": last.get("verdict"), "reason": last.get("reason"), "checked_at": last.get("captured_at")}
    own["health"] = health.get(page.id, Health.OK).value
    return own | told | ({"recent": recent} if len(recent) > 1 else {})
