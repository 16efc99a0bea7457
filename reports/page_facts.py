"""The list of pages as records."""

from typing import Any

from snapshots import pages, series
from snapshots.pages import State
from snapshots.store import Connection

LIST_COLUMNS = ("name", "url", "verdict", "reason", "checked_at", "state", "site", "tags", "rank", "id")


def listed_pages(db: Connection, tag: str | None = None, *, with_removed: bool = False) -> list[dict[str, Any]]:
    latest = series.latest_rows(db)
    records = []
    for page in pages.listed(db, tag, [state for state in State if with_removed or state is not State.REMOVED]):
        row = latest.get(page.id, {})
        own = {name: getattr(page, name) for name in ("name", "url", "state", "site", "tags", "rank", "id")}
        records.append(
            own | {"verdict": row.get("verdict"), "reason": row.get("reason"), "checked_at": row.get("captured_at")}
        )
    return records
