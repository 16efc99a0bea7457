"""Every page with its latest verdict, in one pass: there may be a hundred thousand."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Connection, select

from snapshots.db.schema import assessments, captures, page_tags, pages
from snapshots.queries.page_health import Health, health_by_page
from snapshots.tables.pages import IS_OF_PRESENT_URL, State

LIST_COLUMNS = ("name", "url", "verdict", "reason", "checked_at", "state", "site", "tags", "rank", "id", "health")


def listed_pages(db: Connection, tag: str | None = None, *, with_removed: bool = False) -> list[dict[str, Any]]:
    own = captures.alias()
    newest = select(own.c.id).where(own.c.page_id == pages.c.id).order_by(own.c.captured_at.desc(), own.c.id.desc())
    latest = assessments.c.verdict, assessments.c.reason, captures.c.captured_at.label("checked_at")
    query = (
        select(pages.c.id, pages.c.name, pages.c.url, pages.c.state, pages.c.site, pages.c.rank, *latest)
        .select_from(pages)
        .outerjoin(captures, (captures.c.id == newest.limit(1).correlate(pages).scalar_subquery()) & IS_OF_PRESENT_URL)
        .outerjoin(assessments, assessments.c.capture_id == captures.c.id)
    )
    tags: dict[int, list[str]] = defaultdict(list)
    for page_id, name in db.execute(select(page_tags.c.page_id, page_tags.c.tag)):
        tags[page_id].append(name)
    found = db.execute(query if with_removed else query.where(pages.c.state != State.REMOVED))
    keys = list(found.keys())
    rows, health = found.all(), health_by_page(db)
    records = (
        dict(zip(keys, row, strict=True), tags=sorted(tags.get(row[0], ())), health=health.get(row[0], Health.OK).value)
        for row in rows
    )
    return sorted((one for one in records if tag is None or tag in one["tags"]), key=lambda one: one["name"])
