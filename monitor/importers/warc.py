"""History from WARC files."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

from analysis.base.content_types import media_type_of
from analysis.base.errors import InputError
from analysis.base.secrets import hide, is_missing_a_secret
from analysis.base.times import format_time
from monitor.base.clock import Clock
from monitor.base.secrets import inert_url
from monitor.base.urls import split_url
from monitor.fetch.addresses import AddressPolicy
from monitor.home import Home
from monitor.importers.capture_import import Saved, Skip, only_past, store_history
from monitor.pages.lookup import input_of
from monitor.pages.watchlist import add_page, draft_page
from snapshots.archives.warc_index import WarcIndex
from snapshots.archives.warc_reader import Record, read_body, scan
from snapshots.archives.warc_writer import as_uri
from snapshots.db.store import Store
from snapshots.tables import captures, pages
from snapshots.tables.captures import Attempt
from snapshots.tables.pages import Options, Page, State

_PAGE_TYPES = re.compile(r"text/html|(application|text)/([\w.-]+\+)?(x-nd)?(json|xml)")


@contextmanager
def indexed(files: Sequence[Path], skip: Skip, advance: Callable[[int], None]) -> Iterator[WarcIndex]:
    with closing(WarcIndex(_spelled)) as index:
        index.fill(record for file in files for record in scan(file, skip, advance))
        yield index


def import_index(
    home: Home, index: WarcIndex, urls: Collection[str], skip: Skip, advance: Callable[[int], None]
) -> Iterator[tuple[Page, int]]:
    """Each page, once it is stored, with how many of its captures were new."""
    wanted = {as_uri(split_url(url)[0]) for url in urls}
    if missing := sorted(url for url in wanted if not index.has(url)):
        raise InputError(f"The files hold no answer from {missing[0]}. `warcio index FILE` lists their URLs.")
    last_named: Page | None = None
    for url, name, only_reached in index.subjects():
        advance(1)
        if wanted and url not in wanted:
            continue
        watched = _watched(home.store, url)
        # A redirect's target is part of the page that led to it, unless it is watched in its own right.
        if not (wanted or name or ((watched or not only_reached) and _is_a_page(index, url, bool(watched)))):
            continue
        try:
            page = _page_for(home.store, home.clock, url, name, watched, last_named)
        except InputError as error:
            skip(str(error))
            continue
        last_named = page if name else None
        history = only_past(home.clock, page, _history(home, page, index, index.answers(url, name), skip), skip)
        yield page, store_history(home.store, page, history, "warc")


def _spelled(url: str) -> str | None:
    try:
        return as_uri(split_url(url)[0])
    except InputError:
        return None


def _watched(store: Store, url: str) -> list[Page]:
    with store.read() as db:
        found = [page for spelling in {url, unquote(url), inert_url(url)} for page in pages.at_url(db, spelling)]
    return [page for page in found if page.state is not State.REMOVED] or found


def _is_a_page(index: WarcIndex, url: str, watched: bool) -> bool:
    """Whether it ever answered with HTML, JSON or XML. Then its failures are part of its history too."""
    for _, record in index.answers(url, None):
        body = index.original(record) or record
        is_page = _PAGE_TYPES.fullmatch(media_type_of(record.content_type or body.content_type))
        if watched or (is_page and (record.status or 200) in (200, 203, 304)):
            return True
    return False


def _page_for(
    store: Store, clock: Clock, url: str, name: str | None, watched: list[Page], last_named: Page | None
) -> Page:
    with store.read() as db:
        namesake = pages.named(db, name) if name else None
    if namesake and {_spelled(namesake.url), _spelled(hide(namesake.url))} & {url, inert_url(url)}:
        return namesake
    if len(watched) > 1 or (name and last_named and last_named.id in [page.id for page in watched]):
        cure = f"Add {name!r} with its own request" if name else "Remove all but one"
        raise InputError(f"Several pages have the URL {url}. {cure}, and import again.")
    if watched:
        return watched[0]
    free_name = name if name and not namesake else ""
    # The file supplied the URL, so it is trusted no further than a sitemap on disk.
    options = Options(reach=AddressPolicy.NOT_LINK_LOCAL.value)
    state = State.PAUSED if is_missing_a_secret(url) else State.ACTIVE  # Without its key it cannot be fetched.
    return add_page(store, clock, replace(draft_page(inert_url(url)), name=free_name, options=options, state=state))[0]


def _history(
    home: Home, page: Page, index: WarcIndex, answers: Iterator[tuple[datetime, Record]], skip: Skip
) -> Iterator[Saved]:
    for at, record in answers:
        try:
            body, content_type = _body(home, page, index, record)
        except InputError as error:
            skip(f"{page.name} at {format_time(at)}: {error}.")
            continue
        attempt = Attempt(format_time(at), 0, _spelled(record.uri) or page.url, record.status, record.headers)
        attempts = (attempt,) if record.status else ()
        yield Saved(at, body, record.status, record.content_type or content_type, record.error, attempts)


def _body(home: Home, page: Page, index: WarcIndex, record: Record) -> tuple[bytes | None, str | None]:
    if record.location:
        raise InputError("it redirects to an address that is not in the files")
    if record.kind == "metadata":
        return None, None
    if original := index.original(record):
        return read_body(original, home.settings.fetch.max_body), original.content_type
    # Each crawl's file may be imported as it is made, so the original can be in the store already.
    with home.store.read() as db:
        held = captures.latest(db, page.id, record.refers_to_date or record.at, with_body=True)
    if held and (page_input := input_of(home, held)) and page_input.body:
        named = record.refers_to_date and record.refers_to_date.replace(microsecond=0) == held.captured_at
        if named or record.has_digest_of(page_input.body):
            return page_input.body, held.content_type
    raise InputError("it repeats a record that is not in the files; give the earlier file as well")
