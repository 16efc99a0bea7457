"""Finds watched pages by what they say, or by their likeness to another."""

from collections.abc import Collection
from dataclasses import dataclass

from analysis.base.errors import InputError
from analysis.text.query_parser import parse_query, required, snippet_of
from analysis.text.terms import nearest
from monitor.home import Home
from monitor.search.indexer import update_index
from snapshots.tables import pages, text_index, texts
from snapshots.tables.pages import Page, State


@dataclass(frozen=True)
class Hit:
    page: Page
    score: float
    snippet: str


def search(
    home: Home, query: str, limit: int, among: Collection[int] | None = None, *, update: bool = True
) -> list[Hit]:
    """The best first. `among` holds ids of pages. A caller with many queries can `update` the index just once."""
    parsed = parse_query(query)
    if update:
        update_index(home)
    hits: list[Hit] = []
    with home.store.read() as db:
        for page_id, score in text_index.candidates(db, required(parsed) or parsed):
            if len(hits) >= limit:
                break
            text = texts.text_of(db, page_id) if among is None or page_id in among else None
            snippet = snippet_of(parsed, text.searched) if text else None
            if snippet and (page := pages.with_id(db, page_id)) and page.state is not State.REMOVED:
                hits.append(Hit(page, score, snippet))
    return hits


def similar(home: Home, page: Page, limit: int) -> list[Hit]:
    """By tf-idf cosine. A snippet lists the shared words that count most."""
    update_index(home)
    with home.store.read() as db:
        if (text := texts.text_of(db, page.id)) is None:
            cure = "Resume it" if page.state is State.REMOVED else "Fetch it with `domdrift check`"
            raise InputError(f"{page.name!r} has no good capture in the index. {cure}.")
        others = {other.id: other for other in pages.listed(db) if other.id != page.id}
        found = nearest(text, lambda: (entry for entry in texts.all_terms(db) if entry[0] in others))
    return [Hit(others[page_id], cosine, ", ".join(shared)) for page_id, cosine, shared in found[:limit]]
