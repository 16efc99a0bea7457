"""The pages, each with its latest verdict, as records for the dashboard and the API."""

from typing import Any

from snapshots.db.store import Store
from snapshots.queries import pagination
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
        return [_listed(found[page_id], pagination.recent_rows(db, page_id, recent)) for page_id in ids], total


def page_record(store: Store, page: Page) -> Record:
    with store.read() as db:
        return _listed(page, pagination.recent_rows(db, page.id, 1))


def verdict_counts(store: Store) -> dict[str, int]:
    with store.read() as db:
        return pagination.count_verdicts(db)


def commonest_tags(store: Store, most: int) -> list[str]:
    with store.read() as db:
        return pagination.commonest_tags(db, most)


def _listed(page: Page, recent: list[series.SeriesRow]) -> Record:
    last = recent[-1] if recent else {}
    own = {name: getattr(page, name) for name in ("id", "name", "url", "site", "tags", "rank", "state")}
    told = {"verdict": last.get("verdict"), "reason": last.get("reason"), "checked_at": last.get("captured_at")}
    return own | told | ({"recent": recent} if len(recent) > 1 else {})
