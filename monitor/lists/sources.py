"""Reads a list from a file, a URL or standard input, and the sitemaps that it leads to."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from analysis.base.errors import InputError, LineError
from analysis.base.plain_text import one_line
from analysis.base.secrets import VARIABLE
from monitor.base.page_secrets import lacks_secrets
from monitor.base.secrets import conceal, without_login
from monitor.base.urls import host_of
from monitor.fetch.addresses import AddressPolicy, address_policy_of, resolve_if_possible
from monitor.fetch.fetcher import Fetcher
from monitor.fetch.http_messages import Request
from monitor.lists.entries import MAX_BYTES, MAX_PAGES, TITLE, Entry, Sheet
from monitor.lists.format_detection import read_sheet
from monitor.lists.page_drafts import HARMLESS, Trust, draft_of
from monitor.pages.watchlist import check_page, draft_page
from snapshots.tables.pages import Page

STANDARD_INPUT = "-"
_MOST_SITEMAPS = 1_000
# The protocol lets an index hold no other index, but some do.
_DEEPEST_INDEX = 3
_LONGEST_TITLE = 100


class Row(NamedTuple):
    place: str
    draft: Page
    columns: frozenset[str]
    title: str = ""


@dataclass
class PageList:
    label: str
    key: str  # The same for each reading of one source, and free of its secrets.
    rows: dict[str, Row] = field(default_factory=dict)  # By request, and by name too where secrets are left out.
    repeats: int = 0
    problems: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # A sitemap's bad URLs, which its reader cannot correct.
    notes: list[str] = field(default_factory=list)


def is_remote(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def label_of(source: str) -> str:
    if is_remote(source):  # Without the query, which may hold a key.
        return one_line(without_login(source).partition("?")[0], 200)
    return "standard input" if source == STANDARD_INPUT else source


def read_list(
    source: str,
    fetcher: Fetcher,
    *,
    adjust: Callable[[Page], Page] | None = None,
    browser: bool = False,
    advance: Callable[[], object] = lambda: None,
) -> PageList:
    """The good rows, and a message for each bad one. `adjust` changes each page before it is checked."""
    place = source if is_remote(source) or source == STANDARD_INPUT else str(Path(source).absolute())
    found = PageList(label_of(source), sha256(place.encode(errors="replace")).hexdigest()[:12])
    reader = _Reader(found, fetcher, adjust, browser, advance)
    if is_remote(source):
        sheet, reach = reader.download(Request.for_page(draft_page(source)), source)
    else:
        sheet = _sheet_of(_read_bytes(source), source)
        # A site wrote its sitemap, even if it was saved as a file.
        reach = AddressPolicy.NOT_LINK_LOCAL if sheet.is_sitemap else AddressPolicy.ANY
    reader.take(sheet, found.label, Trust(reach, fetcher.settings.allow_private, Path(source).parent))
    if not (found.rows or found.problems or found.skipped):
        raise InputError(f"{found.label} holds no URLs. Put one on each line, or in a column named `url`.")
    return found


@dataclass
class _Reader:
    found: PageList
    fetcher: Fetcher
    adjust: Callable[[Page], Page] | None
    browser: bool
    advance: Callable[[], object]
    entries: int = 0
    followed: set[str] = field(default_factory=set)

    def download(self, request: Request, source: str) -> tuple[Sheet, AddressPolicy]:
        # A list is there to be read by programs, whatever robots.txt says of the site's pages.
        fetched = self.fetcher.fetch(replace(request, robots=False))
        self.advance()
        if (response := fetched.response) is None or response.status != 200:
            cause = f"the server answered {response.status}" if response else str(fetched.attempts[-1].error)
            raise InputError(f"{label_of(source)} cannot be fetched: {conceal(cause, source)}. Check the URL.")
        timeout = self.fetcher.settings.timeout
        addresses = [response.address] if response.address else resolve_if_possible(host_of(response.url), timeout)
        reach = AddressPolicy.PUBLIC if request.reach is AddressPolicy.PUBLIC else address_policy_of(addresses)
        return _sheet_of(response.body or b"", source), reach

    def take(self, sheet: Sheet, label: str, trust: Trust, depth: int = 0) -> None:
        self.entries += len(sheet.entries)
        if self.entries > MAX_PAGES:
            raise InputError(f"{self.found.label} has more than {MAX_PAGES:,} pages. Give a part of it.")
        self.found.notes += [f"{label}: {note}" for note in sheet.notes]
        columns = frozenset(name for entry in sheet.entries for name in entry.values)
        columns = columns if trust.reach is AddressPolicy.ANY else columns & HARMLESS
        for entry in sheet.entries:
            place = f"{label}, line {entry.line}"
            try:
                self._take_entry(entry, place, columns, trust)
            except InputError as error:
                (self.found.skipped if sheet.is_sitemap else self.found.problems).append(f"{place}: {error}")
        for entry in sheet.sitemaps:
            self._follow(entry, f"{label}, line {entry.line}", trust, depth + 1)

    def _take_entry(self, entry: Entry, place: str, columns: frozenset[str], trust: Trust) -> None:
        if entry.problem:
            raise InputError(entry.problem)
        draft = draft_of(entry.values, trust, browser=self.browser)
        if self.adjust:
            draft = self.adjust(draft)
            sent = str([draft.options.headers, draft.options.cookies, draft.options.body])
            if (
                is_remote(self.found.label)
                and VARIABLE.search(sent)
                and draft_page(self.found.label).site != draft_page(draft.url).site
            ):
                raise InputError("A remote list may not choose another site to send a secret to. Add the page by hand.")
        check_page(draft)
        row = Row(place, draft, columns, one_line(str(entry.values.get(TITLE) or ""), _LONGEST_TITLE))
        # Rows that look alike without their secrets can be different pages, which only their names tell apart.
        key = f"{draft.request_key} {draft.name}" if lacks_secrets(draft) else draft.request_key
        self.found.repeats += self.found.rows.setdefault(key, row) is not row

    def _follow(self, entry: Entry, place: str, trust: Trust, depth: int) -> None:
        if depth > _DEEPEST_INDEX or len(self.followed) >= _MOST_SITEMAPS:
            limits = f"more than {_MOST_SITEMAPS:,} sitemaps, or indexes more than {_DEEPEST_INDEX} deep"
            raise InputError(f"{self.found.label} leads to {limits}. Give one of its sitemaps instead.")
        try:
            if (url := draft_of(entry.values, trust).url) in self.followed:
                return
            self.followed.add(url)
            sheet, reach = self.download(Request(url, reach=trust.reach), url)
        except InputError as error:
            self.found.problems.append(f"{place}: {error}")
        else:
            self.take(sheet, label_of(url), replace(trust, reach=reach), depth)


def _read_bytes(source: str) -> bytes:
    try:
        if source == STANDARD_INPUT:
            return sys.stdin.buffer.read(MAX_BYTES + 1)
        with Path(source).open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{source} cannot be read: {cause}. Check its path; a URL begins with https://.") from None


def _sheet_of(data: bytes, source: str) -> Sheet:
    label = label_of(source)
    try:
        return read_sheet(data, label)
    except InputError as error:
        raise InputError(f"{label}{',' if isinstance(error, LineError) else ':'} {error}") from None
