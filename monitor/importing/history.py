"""Stores old captures from any source. It is safe to repeat, and it raises no alerts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from monitor.home import Home
from monitor.lookup import find_page
from monitor.watchlist import add_page, draft_page
from snapshots import captures, pages
from snapshots.captures import Capture
from snapshots.pages import Page

# Enough to spare the disk a wait for each capture, and little enough to keep a daemon's writes flowing.
_BYTES_PER_COMMIT = 4_000_000
_CAPTURES_PER_COMMIT = 50


@dataclass(frozen=True)
class Saved:
    captured_at: datetime
    body: bytes


def page_for_import(home: Home, url: str, name: str | None) -> Page:
    """The watched page that the name and URL mean, whatever its request; failing that, a new one."""
    draft = replace(draft_page(url), name=name or "")
    with home.store.read() as db:
        known = [page for page in pages.at_url(db, draft.url) if name in (None, page.name)]
        if known:
            return known[0] if len(known) == 1 else find_page(db, url)
    return add_page(home, draft)[0]


def store_history(
    home: Home, page: Page, history: Iterable[Saved], transport: str, advance: Callable[[int], None] = lambda _: None
) -> int:
    """How many captures were new."""
    added = 0
    for batch in _batches(history):
        with home.store.write() as db:
            for saved in batch:
                if not captures.holds(db, page.id, saved.captured_at, saved.body):
                    capture = Capture(page.id, saved.captured_at, "imported", transport)
                    captures.add(db, capture, saved.body)
                    added += 1
        advance(len(batch))
    return added


def _batches(history: Iterable[Saved]) -> Iterator[list[Saved]]:
    batch: list[Saved] = []
    for saved in history:
        batch.append(saved)
        if len(batch) >= _CAPTURES_PER_COMMIT or sum(len(held.body) for held in batch) >= _BYTES_PER_COMMIT:
            yield batch
            batch = []
    if batch:
        yield batch
