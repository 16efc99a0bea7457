"""Carries the cookies that a site renews from one fetch of a page to the next."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from hashlib import sha256

from monitor.fetch.http_messages import Request
from monitor.home import Home
from snapshots.tables import marks, pages
from snapshots.tables.marks import Mark
from snapshots.tables.pages import Page


@contextmanager
def session_of(home: Home, page: Page) -> Iterator[Request]:
    """Yield the page's request with its cookies as the site last set them, and then store those that it renews."""
    request = Request.for_page(page)
    if not request.cookies and "cookie" not in map(str.lower, request.headers):
        yield request
        return
    # What the user gives anew, in the page or in a variable, replaces what the site set.
    typed = sha256(json.dumps([request.url, request.cookies, request.headers], sort_keys=True).encode()).hexdigest()
    with home.store.read() as db:
        mark = marks.get(db, pages.cookie_mark(page.id))
    renewed = json.loads(mark.note).get(typed, {}) if mark else {}
    request = replace(request, renewed_cookies=dict(renewed))
    try:
        yield request
    finally:  # The site has retired the old value, whatever became of its answer.
        if request.renewed_cookies != renewed:
            _store(home, page, json.dumps({typed: request.renewed_cookies}))


def _store(home: Home, page: Page, note: str) -> None:
    with home.store.write() as db:
        if pages.lock(db, page.id):
            marks.put(db, pages.cookie_mark(page.id), Mark(home.clock.now(), note))
