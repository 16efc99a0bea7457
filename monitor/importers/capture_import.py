"""Stores old captures from any source. It is safe to repeat, and it raises no alerts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from analysis.base.errors import InputError
from analysis.base.times import format_time
from monitor.base.clock import Clock
from monitor.pages.lookup import find_page
from monitor.pages.watchlist import add_page, draft_page
from snapshots.db.store import Connection, Store
from snapshots.tables import captures, pages
from snapshots.tables.captures import Attempt, Capture
from snapshots.tables.pages import Page

# Enough to spare the disk a wait for each capture, and little enough to keep a daemon's writes flowing.
_BYTES_PER_COMMIT = 4_000_000
_CAPTURES_PER_COMMIT = 50
# A time that was local can be this far ahead of UTC.
FURTHEST_ZONE = timedelta(hours=14)

# Told of each thing that is left out, in a sentence.
Skip = Callable[[str], None]


@dataclass(frozen=True)
class Saved:
    captured_at: datetime
    body: bytes | None
    status: int | None = None
    content_type: str | None = None
    error: str | None = None
    attempts: tuple[Attempt, ...] = ()
    request_key: str | None = None  # Where the request is known. Captures of different requests are not compared.


def page_for_import(store: Store, clock: Clock, url: str, name: str | None) -> Page:
    """The watched page that the name and URL mean, whatever its request; failing that, a new one."""
    draft = replace(draft_page(url), name=name or "")
    with store.read() as db:
        known = [page for page in pages.at_url(db, draft.url) if name in (None, page.name)]
        if known:
            return known[0] if len(known) == 1 else find_page(db, url)
    page = add_page(store, clock, draft)[0]
    if name and page.name != name:
        raise InputError(f"That URL is watched as {page.name!r}. Give that name, or rename it with `domdrift edit`.")
    return page


def store_history(
    store: Store, page: Page, history: Iterable[Saved], transport: str, advance: Callable[[int], None] = lambda _: None
) -> int:
    """How many captures were new."""
    added = 0
    for batch in _batches(history):
        with store.write() as db:
            for saved in batch:
                if not _is_held(db, page, saved):
                    captures.add(db, _capture_of(page, saved, transport), saved.body)
                    added += 1
        advance(len(batch))
    return added


def only_past(clock: Clock, page: Page, history: Iterable[Saved], skip: Skip) -> Iterator[Saved]:
    """A capture from the future would stand as the page's latest, in front of every check until then."""
    for saved in history:
        if saved.captured_at > clock.now() + FURTHEST_ZONE:
            skip(f"{page.name} at {format_time(saved.captured_at)} is dated in the future.")
        else:
            yield saved


def _is_held(db: Connection, page: Page, saved: Saved) -> bool:
    if saved.body is not None:
        return captures.holds(db, page.id, saved.captured_at, saved.body)
    at = saved.captured_at.replace(microsecond=0)
    nearby = captures.following(db, page.id, (at, 0), _CAPTURES_PER_COMMIT)
    return any(held.captured_at == at and held.body_id is None for held in nearby)


def _capture_of(page: Page, saved: Saved, transport: str) -> Capture:
    answer = saved.status, saved.content_type, saved.error, saved.attempts
    return Capture(page.id, saved.captured_at, "imported", transport, saved.request_key, *answer)


def _batches(history: Iterable[Saved]) -> Iterator[list[Saved]]:
    batch: list[Saved] = []
    for saved in history:
        batch.append(saved)
        if len(batch) >= _CAPTURES_PER_COMMIT or sum(len(held.body or b"") for held in batch) >= _BYTES_PER_COMMIT:
            yield batch
            batch = []
    if batch:
        yield batch
