"""Fetches the stylesheets of the captures that people will want to look at. Nothing waits for it, or fails with it."""

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from queue import SimpleQueue
from urllib.parse import urldefrag, urljoin, urlsplit

from analysis.base.content_types import media_type_of
from analysis.base.errors import InputError
from analysis.dom.html_parser import decode
from analysis.viewing.stylesheets import imports_of, stylesheet_links
from monitor.base.secrets import expand
from monitor.base.urls import host_of, origin_of
from monitor.fetch.addresses import AddressPolicy
from monitor.fetch.fetch_errors import is_timeout
from monitor.fetch.fetcher import Fetcher
from monitor.fetch.http_messages import Request
from monitor.fetch.sessions import session_of
from monitor.home import Home
from monitor.pages.lookup import input_of
from monitor.pipeline.host_holds import HostHolds
from monitor.workers.process_pool import LimitError, run_in_sandbox
from monitor.workers.thread_pool import Threads
from snapshots.tables import captures, pages, stylesheets
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page, State

_CAPTURES_AT_ONCE = 500
_MOST_SHEETS = 20
_MOST_CHARACTERS = 5_000_000
# After that, the site's stylesheets may no longer be the capture's.
_WANTED_FOR = timedelta(days=1)
_TYPES = ("text/css", "text/plain", "")


def fetch_stylesheets(home: Home, fetcher: Fetcher, advance: Callable[[int], None] = lambda _: None) -> None:
    with home.store.read() as db:
        if not stylesheets.wanted(db, 1):
            return
    with home.lock("stylesheets-fetch") as held:
        while held and (by_host := _next_captures(home)):
            # They share one analysis worker, or each host would start a process of its own.
            threads = Threads(home.settings.fetch.concurrency, threading.Semaphore(1))
            ends = SimpleQueue[Exception | None]()
            for own in by_host.values():
                threads.start(partial(_HostFetch(home, fetcher, advance).run, own, ends))
            failures = [ends.get() for _ in by_host]
            threads.close()
            for failure in filter(None, failures):
                raise failure


def _next_captures(home: Home) -> dict[str, list[tuple[Page, Capture]]]:
    is_off, now = home.settings.fetch.stylesheets == "off", home.clock.now()
    by_host = defaultdict(list)
    with home.store.write() as db:
        stylesheets.give_up(db, now + _WANTED_FOR if is_off else now - _WANTED_FOR)
        for capture_id in stylesheets.wanted(db, _CAPTURES_AT_ONCE):
            if (capture := captures.with_id(db, capture_id)) and (page := pages.with_id(db, capture.page_id)):
                by_host[host_of(page.url)].append((page, capture))
    return by_host


class _HostFetch:
    """For the pages of one host, which mostly share their stylesheets."""

    def __init__(self, home: Home, fetcher: Fetcher, advance: Callable[[int], None]) -> None:
        self._home, self._fetcher, self._advance = home, fetcher, advance
        self._texts: dict[str, str | None] = {}
        self._hanging: set[str] = set()

    def run(self, wanted: list[tuple[Page, Capture]], ends: "SimpleQueue[Exception | None]") -> None:
        try:
            for page, capture in wanted:
                self._home.clock.raise_if_stopping()
                sheets: dict[str, str] = {}
                with suppress(InputError, LimitError):
                    sheets = self._sheets_of(page, capture) if page.state is not State.REMOVED else {}
                with self._home.store.write() as db:
                    stylesheets.save(db, capture.id, sheets)
                self._advance(0)
            ends.put(None)
        except Exception as error:  # noqa: BLE001 - raised again by the thread that waits
            ends.put(error)

    def _sheets_of(self, page: Page, capture: Capture) -> dict[str, str]:
        page_input = input_of(self._home, capture)
        body = ((page_input and page_input.body) or b"").lower()
        if self._home.settings.fetch.stylesheets == "off" or not (b"stylesheet" in body or b"@import" in body):
            return {}
        base, hrefs = run_in_sandbox(self._home.limits, "timeout", stylesheet_links, page_input)
        final_url = expand(capture.attempts[-1].url if capture.attempts else page.url)
        sheets: dict[str, str] = {}
        tried = 0
        for href in hrefs:
            with suppress(ValueError), session_of(self._home, page) as own:  # A ValueError says that it is no URL.
                request = self._request(own, final_url, urldefrag(urljoin(urljoin(final_url, base), href)).url)
                text = self._text_at(request) if request and (tried := tried + 1) <= _MOST_SHEETS else None
                if text and sum(map(len, sheets.values())) + len(text) <= _MOST_CHARACTERS:
                    sheets[href] = text
                    hrefs += [other for other in imports_of(href, text)[:_MOST_SHEETS] if other not in hrefs]
        return sheets

    def _request(self, own: Request, final_url: str, url: str) -> Request | None:
        """Only the page's own origin gets its credentials, and only its own host may be a private one."""
        parts, host = urlsplit(url), host_of(url)
        site = host_of(final_url).removeprefix("www.")
        is_same_site = f".{host}".endswith(f".{site}") and parts.port in (None, urlsplit(final_url).port)
        if parts.scheme not in ("http", "https") or not host or "@" in parts.netloc:
            return None
        if not is_same_site and self._home.settings.fetch.stylesheets != "any":
            return None
        request = Request(url, headers={"Accept": "text/css,*/*;q=0.1"}, proxy=own.proxy, reach=AddressPolicy.PUBLIC)
        if origin_of(url) != origin_of(own.url):
            return request
        headers = {name: value for name, value in own.headers.items() if name.lower() not in ("accept", "content-type")}
        return replace(
            request,
            headers=headers | request.headers,
            cookies=own.cookies,
            renewed_cookies=own.renewed_cookies,
            robots=own.robots,
            reach=own.reach,
        )

    def _text_at(self, request: Request) -> str | None:
        if request.url not in self._texts and host_of(request.url) not in self._hanging:
            with self._home.store.read() as db:
                if HostHolds(self._home).on(db, request.url):
                    return None
            fetched = self._fetcher.fetch(request, retries=0)
            if is_timeout(fetched.attempts[-1].error):
                self._hanging.add(host_of(request.url))
            self._texts[request.url] = None
            response = fetched.response
            if response and response.status == 200 and media_type_of(response.headers.get("content-type")) in _TYPES:
                self._texts[request.url] = decode(response.body or b"", response.headers.get("content-type"))
        return self._texts.get(request.url)
