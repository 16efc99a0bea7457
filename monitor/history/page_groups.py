"""Reads what is needed to group the watched pages, by template or as duplicates."""

from analysis.classes.template_groups import Group
from reports.data.template_summary import groups_of
from snapshots.db.store import Store
from snapshots.tables import pages, texts
from snapshots.tables.pages import Page


def template_groups(store: Store, tag: str | None) -> list[Group[str]]:
    with store.read() as db:
        return groups_of(db, pages.listed(db, tag))


def stored_sketches(store: Store, chosen: list[Page]) -> dict[str, texts.Sketches]:
    """By the page's name. A page that has not been indexed has none."""
    with store.read() as db:
        stored = texts.current_sketches(db)
    return {page.name: stored[page.id] for page in chosen if page.id in stored}
