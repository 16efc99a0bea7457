"""Adding, changing and removing pages."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from itertools import count

from analysis.base.errors import InputError
from analysis.base.plain_text import one_line
from analysis.base.times import parse_duration
from analysis.dom.element_query import check_selector
from monitor.alerts.lifecycle import end_for_removed_pages
from monitor.base.clock import Clock
from monitor.base.urls import host_of, origin_of, split_url
from monitor.config.schedule import parse_schedule
from monitor.config.settings import check_proxy
from monitor.home import Home
from snapshots.db.store import Connection, Store
from snapshots.tables import pages
from snapshots.tables.pages import Options, Page, State

_HTTP_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# PostgreSQL indexes no more than about 2,700 bytes.
_LONGEST_LABEL = 600
_LONGEST_DEFAULT_NAME = 100
# A long list repeats a few of these many times.
_check_schedule = lru_cache(maxsize=256)(parse_schedule)
_check_selector = lru_cache(maxsize=256)(check_selector)


def draft_page(typed_url: str, browser: bool = False) -> Page:
    """A page that is not stored yet. Its name is chosen when it is added, unless it is given one first."""
    url, login = split_url(typed_url, keep_fragment=browser)  # Only scripts see a fragment.
    return Page("", url, host_of(url).removeprefix("www."), options=Options(login=login, browser=browser))


def at_other_url(page: Page, typed_url: str) -> Page:
    draft = draft_page(typed_url, page.options.browser)
    kept_login = page.options.login if origin_of(page.url) == origin_of(draft.url) else None
    site = draft.site if page.site == draft_page(page.url).site else page.site
    options = replace(page.options, login=draft.options.login or kept_login, reach=None)
    return replace(page, url=draft.url, site=site, options=options)


def with_defaults(page: Page, settings: Collection[str]) -> Page:
    """The page with those of its settings put back to their defaults."""
    blank, settings = draft_page(page.url), [name.replace("-", "_") for name in settings]
    options = {name: getattr(blank.options, name) for name in settings if hasattr(blank.options, name)}
    own = {name: getattr(blank, name) for name in settings if name not in options}
    return replace(page, options=replace(page.options, **options), **own)


def add_page(store: Store, clock: Clock, draft: Page) -> tuple[Page, bool]:
    """Store a page, and return it and whether it is newly watched.

    The same request again makes no duplicate. A page that was removed keeps its history, and takes the new settings.
    """
    check_page(draft)
    with store.write() as db:
        known = pages.with_request(db, draft.request_key)
        if known is None:
            return insert_page(db, clock, draft), True
        page = added_again(known, draft)
        if page != known:
            _check_name_is_free(db, page)
            pages.save(db, page)
        return page, known.state is State.REMOVED


def added_again(known: Page, draft: Page) -> Page:
    """Return what a stored page becomes when its request is added again. One that is watched only takes a name."""
    if known.state is State.REMOVED or known.options.scraped:  # A scraper's page is the user's own from now on.
        return replace(draft, id=known.id, name=draft.name or known.name, due_at=known.due_at)
    if draft.name and known.name == default_name(known.url):
        return replace(known, name=draft.name)
    return known


def insert_page(db: Connection, clock: Clock, draft: Page) -> Page:
    page = replace(draft, name=draft.name or free_name(db, draft.url))
    _check_name_is_free(db, page)
    return replace(page, id=pages.add(db, page, clock.now()))


class EditConflictError(InputError):
    """Someone else has changed the page since it was read."""


def save_page(store: Store, page: Page, was: Page | None = None) -> None:
    """Given what it `was`, only if it still is."""
    check_page(page)
    if not page.name:
        raise InputError("A page's name cannot be empty. Give it one.")
    with store.write() as db:
        now = pages.with_id(db, page.id) if was and pages.lock(db, page.id) else None
        if was and now and replace(now, due_at=was.due_at) != was:
            raise EditConflictError("Someone else has just changed this page, so nothing was saved. Try again.")
        _check_name_is_free(db, page)
        if (twin := pages.with_request(db, page.request_key)) and twin.id != page.id:
            raise InputError(f"{twin.name!r} already sends that very request. Edit that page instead.")
        pages.save(db, page)


def set_state(home: Home, page: Page, state: State) -> Page:
    """Pause, resume or remove a page by hand, which its list does not undo. Removing it ends its incidents."""
    listed_in = None if page.options.paused_by_list and state is State.ACTIVE else page.options.listed_in
    changed = replace(page, state=state, options=replace(page.options, listed_in=listed_in, paused_by_list=False))
    save_page(home.store, changed)
    if state is State.REMOVED:
        end_for_removed_pages(home.store, home.clock)
    return changed


def purge_page(store: Store, page: Page) -> None:
    with store.write() as db:
        pages.purge(db, page.id)


def default_name(url: str) -> str:
    # Without the query, which may hold a key.
    return one_line(url.partition("://")[2].partition("?")[0].removeprefix("www.").rstrip("/"), _LONGEST_DEFAULT_NAME)


def free_name(db: Connection, url: str) -> str:
    plain = default_name(url)
    if not pages.named(db, plain):
        return plain
    first = pages.count_named_like(db, plain + "-") + 2
    return next(name for name in (f"{plain}-{number}" for number in count(first)) if not pages.named(db, name))


def _check_name_is_free(db: Connection, page: Page) -> None:
    if (holder := pages.named(db, page.name)) and holder.id != page.id:
        removed = ", a removed page whose history is kept" if holder.state is State.REMOVED else ""
        raise InputError(f"The name {page.name!r} is taken by {holder.url}{removed}. Choose another name.")


def check_page(page: Page) -> None:
    options = page.options
    for label in (page.name, page.site, options.owner or "", *page.tags):
        if _UNSTORABLE.search(label) or len(label) > _LONGEST_LABEL or label.isspace():
            raise InputError(
                f"{label[:40]!r} cannot be a name, site or tag. Give UTF-8 text, up to {_LONGEST_LABEL} characters."
            )
    for name in (options.method, *options.headers, *options.cookies):
        if not _HTTP_TOKEN.fullmatch(name):
            raise InputError(f"{name!r} cannot be a method, header or cookie name. Use letters, digits and hyphens.")
    for name, value in (options.headers | options.cookies).items():
        if one_line(value) != value:
            raise InputError(f"The value of {name} holds a line break or control character. Give it on one line.")
    if _UNSTORABLE.search(options.body or ""):
        raise InputError("The request body is not UTF-8 text. Give it percent-encoded, or as JSON.")
    if options.schedule:
        _check_schedule(options.schedule)
    for selector in filter(None, (options.region, options.wait_for, *options.ignore)):
        _check_selector(selector)
    if options.stale_after:
        parse_duration(options.stale_after)
    if options.proxy:
        check_proxy(options.proxy)
