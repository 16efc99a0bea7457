"""Every page with its latest verdict, for `list`. Unlike `page_records`, it loads no parser."""

from typing import Any

from snapshots.db.store import Store
from snapshots.queries import page_list


def page_table(store: Store, tag: str | None, *, with_removed: bool) -> list[dict[str, Any]]:
    with store.read() as db:
        return page_list.listed_pages(db, tag, with_removed=with_removed)
