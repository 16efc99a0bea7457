"""Brings the pages' texts and sketches up to date with their captures. No round waits for it."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from analysis.formats.page_format import PageText
from analysis.text.minhash import sketch
from analysis.text.near_duplicates import text_sketch
from analysis.text.page_text import TEXT_VERSION, read_page
from analysis.text.terms import Terms, terms_of
from monitor.home import Home
from monitor.pages.lookup import shown_input
from monitor.workers.process_pool import LimitError, run_in_sandbox
from snapshots.db.store import Store
from snapshots.tables import pages, texts
from snapshots.tables.pages import Page, State
from snapshots.tables.texts import Sketches, Source

_PAGES_READ_AT_ONCE = 2_000
_PAGES_PER_COMMIT = 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stale:
    """A page, with the sources of those of its two rows that are out of date."""

    page: Page
    analysis_key: str
    text: Source | None
    sketches: Source | None


@dataclass(frozen=True)
class _Reading:
    text: PageText
    terms: Terms
    sketches: Sketches


def stale_pages(home: Home) -> list[Stale]:
    return [stale for part in stale_parts(home) for stale in part]


def stale_parts(home: Home) -> Iterator[list[Stale]]:
    """Yield the pages that are out of date, a part at a time, so that memory does not grow with the list."""
    last_id = 0
    while True:
        with home.store.read() as db:
            part = pages.following(db, last_id, _PAGES_READ_AT_ONCE)
        if not part:
            return
        last_id = part[-1].id
        yield _stale_among(home, part)


def _stale_among(home: Home, part: list[Page]) -> list[Stale]:
    ids, watched = (part[0].id, part[-1].id), [page for page in part if page.state is not State.REMOVED]
    with home.store.read() as db:
        good, latest = texts.text_sources(db, ids), texts.sketch_sources(db, ids)
        orphaned = texts.pages_with_text(db, ids) - good.keys()
    if orphaned:
        with home.store.write() as db:
            texts.drop_texts_without_source(db)
    stale = []
    for page in watched:
        analysis_key = f"{TEXT_VERSION}:{home.analysis_options(page).key}"
        sources = good.get(page.id), latest.get(page.id)
        text, sketches = (source if source and not source.is_stored(analysis_key) else None for source in sources)
        if text or sketches:
            stale.append(Stale(page, analysis_key, text, sketches))
    return stale


def update_index(home: Home) -> None:
    index_pages(home, stale_pages(home))


def index_pages(
    home: Home,
    stale: list[Stale],
    advance: Callable[[int], None] = lambda _: None,
    give_way: Callable[[], bool] = lambda: False,
) -> None:
    for start in range(0, len(stale), _PAGES_PER_COMMIT):
        batch = stale[start : start + _PAGES_PER_COMMIT]
        done = []
        for item in batch:
            if not give_way():
                done.append((item, _readings(home, item)))
                advance(1)
        _commit(home.store, done)
        if len(done) < len(batch):
            return


def _readings(home: Home, item: Stale) -> dict[int, _Reading]:
    """Return a reading of each body, by its id. A damaged one is left out, to be tried again once it is recovered."""
    readings = {}
    for body_id, capture_id in {s.body_id: s.capture_id for s in (item.text, item.sketches) if s}.items():
        home.clock.raise_if_stopping()
        if (page_input := shown_input(home, item.page, capture_id)) is None:
            continue
        try:
            text, structure = run_in_sandbox(
                home.limits, "timeout", read_page, page_input, home.analysis_options(item.page)
            )
        except LimitError as error:  # It is stored as empty, or every command would wait for it again.
            log.warning("%s is left out of the index: %s", item.page.name, error)
            text, structure = PageText(), []
        terms, main_sketch = _terms_and_sketch(home, item, text)
        readings[body_id] = _Reading(text, terms, Sketches(text.title, main_sketch, sketch(structure)))
    return readings


def _terms_and_sketch(home: Home, item: Stale, text: PageText) -> tuple[Terms, bytes]:
    """Return the text's terms and its sketch. Often only the markup has changed, and the stored ones still hold."""
    with home.store.read() as db:
        stored = texts.terms_and_sketch(db, item.page.id, item.analysis_key, text)
    return stored or (terms_of(text), text_sketch(text, urlsplit(item.page.url).hostname or ""))


def _commit(store: Store, done: list[tuple[Stale, dict[int, _Reading]]]) -> None:
    with store.write() as db:
        for item, readings in sorted(done, key=lambda pair: pair[0].page.id):  # One order of locks for all.
            if not pages.lock(db, item.page.id):
                continue
            if item.text and (reading := readings.get(item.text.body_id)):
                texts.save_text(db, item.page.id, item.text.body_id, item.analysis_key, reading.text, reading.terms)
            if item.sketches and (reading := readings.get(item.sketches.body_id)):
                texts.save_sketches(db, item.page.id, item.sketches.body_id, item.analysis_key, reading.sketches)
