"""Finds what a user means by PAGE and by PAGE@TIME."""

from collections.abc import Iterable

from analysis.base.errors import InputError, nearest_hint
from analysis.base.page_input import PageInput
from analysis.base.secrets import HIDDEN, hide
from analysis.base.times import format_time, parse_time
from monitor.base.page_secrets import without_secrets
from monitor.base.secrets import fit_to_quote
from monitor.base.urls import split_url
from monitor.home import Home
from snapshots.db.store import Connection, Store
from snapshots.tables import captures, pages
from snapshots.tables.bodies import DamagedBodyError
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page, State


def find_page(db: Connection, reference: str) -> Page:
    if page := _page_or_none(db, reference):
        return page
    hint = nearest_hint(reference, pages.names(db)) or " `domdrift list` shows the pages."
    raise InputError(f"No page has the name or URL {fit_to_quote(reference)!r}.{hint}")


def find_pages(store: Store, references: Iterable[str]) -> list[Page]:
    with store.read() as db:
        return [find_page(db, reference) for reference in references]


def chosen_pages(store: Store, references: tuple[str, ...], tag: str | None) -> list[Page]:
    """Those that are named, or else every watched page, with the tag if there is one."""
    if references and tag is not None:
        raise InputError("Pages were named, and so was --tag. Give one or the other.")
    if references:
        return list({page.id: page for page in find_pages(store, references)}.values())
    if not (found := listed_pages(store, tag)) and tag is not None:
        raise InputError(f"No page has the tag {tag!r}. `domdrift list` shows the pages and their tags.")
    return found


def listed_pages(store: Store, tag: str | None = None, *, with_removed: bool = False) -> list[Page]:
    with store.read() as db:
        return pages.listed(db, tag, tuple(State)) if with_removed else pages.listed(db, tag)


def page_named(store: Store, name: str) -> Page | None:
    with store.read() as db:
        return pages.named(db, name) if name.isprintable() else None


def page_with_request(store: Store, request_key: str) -> Page | None:
    with store.read() as db:
        return pages.with_request(db, request_key)


def page_with_id(store: Store, page_id: int) -> Page | None:
    with store.read() as db:
        return pages.with_id(db, page_id)


def capture_with_id(store: Store, capture_id: int | None) -> Capture | None:
    if capture_id is None:
        return None
    with store.read() as db:
        return captures.with_id(db, capture_id)


def capture_of_page(store: Store, page: Page, at: str | None) -> Capture:
    with store.read() as db:
        return capture_at(db, page, at)


def find_capture(store: Store, reference: str, at: str | None = None) -> tuple[Page, Capture]:
    """From PAGE (its latest capture), PAGE@TIME, PAGE@ID or a capture's id alone."""
    with store.read() as db:
        return _page_and_capture(db, reference, at)


def _page_and_capture(db: Connection, reference: str, at: str | None) -> tuple[Page, Capture]:
    if at is not None:
        page = find_page(db, reference)
    elif whole := _page_or_none(db, reference, exact="@" in reference):  # A name may itself hold an @.
        page = whole
    elif capture := _with_id(db, reference):
        return pages.with_ids(db, [capture.page_id])[0], capture
    elif "@" in reference:
        name, _, at = reference.rpartition("@")
        page = find_page(db, name)
    else:
        page = find_page(db, reference)
    return page, capture_at(db, page, at)


def capture_at(db: Connection, page: Page, at: str | None) -> Capture:
    if at and (capture := _with_id(db, at)) and capture.page_id == page.id:
        return capture
    if capture := captures.latest(db, page.id, None if at is None else parse_time(at, end_of_day=True)):
        return capture
    if first := captures.following(db, page.id, None, 1):
        began = format_time(first[0].captured_at)
        raise InputError(f"{page.name!r} has no capture at or before {at}. Its first is from {began}.")
    raise InputError(f"{page.name!r} has no captures yet. Fetch it with `domdrift check`.")


def stored_input(home: Home, capture_id: int | None) -> PageInput | None:
    """None if the capture is gone, or its body is damaged."""
    capture = capture_with_id(home.store, capture_id)
    return input_of(home, capture) if capture else None


def input_of(home: Home, capture: Capture) -> PageInput | None:
    """None if its body is damaged."""
    try:
        return captures.with_body(capture, None if capture.body_id is None else home.body(capture.body_id))
    except DamagedBodyError:
        return None


def shown_input(home: Home, page: Page, capture_id: int) -> PageInput | None:
    """Return a capture without the secrets of its request. None if it is gone, or its body is damaged."""
    page_input = stored_input(home, capture_id)
    return page_input and without_secrets(page_input, page)


def _with_id(db: Connection, text: str) -> Capture | None:
    return captures.with_id(db, int(text)) if text.isdecimal() and len(text) < 20 else None


def _page_or_none(db: Connection, reference: str, *, exact: bool = False) -> Page | None:
    if page := pages.named(db, reference.encode(errors="replace").decode().replace("\0", "")):
        return page
    try:
        url, login = split_url(reference)
    except InputError:
        return None
    routed = pages.at_url(db, split_url(reference, keep_fragment=True)[0])
    alike = [] if exact and login else routed or pages.at_url(db, url)
    if not alike and HIDDEN in url:  # It was copied from something that we printed.
        everything = pages.listed(db, states=tuple(State))
        alike = [page for page in everything if hide(page.url) in (url, reference) or hide(page.name) == reference]
    alike = [page for page in alike if page.state is not State.REMOVED] or alike
    if len(alike) > 1:
        names = ", ".join(repr(page.name) for page in alike)
        raise InputError(f"Several pages have the URL {url}: {names}. Give one of those names.")
    return alike[0] if alike else None
