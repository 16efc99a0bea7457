"""Works out what a list changes, without changing anything."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from analysis.base.errors import InputError
from analysis.base.secrets import HIDDEN, hide
from monitor.base.page_secrets import hidden_page, lacks_secrets
from monitor.lists.entries import OPTION_FIELDS
from monitor.lists.page_drafts import HARMLESS
from monitor.lists.sources import PageList, Row
from monitor.pages.watchlist import added_again, default_name, draft_page
from snapshots.tables.pages import DEFAULT_OPTIONS, Page, State

_SECRET_FIELDS = ("headers", "cookies", "body", "login", "proxy")
_REQUEST_FIELDS = tuple(name for name in OPTION_FIELDS if name not in HARMLESS and name != "reach")


@dataclass
class Plan:
    new: list[Page] = field(default_factory=list)
    changed: list[tuple[Page, Page]] = field(default_factory=list)  # Each as it is, and as it will be.
    known: int = 0  # Rows whose page is there already.
    strangers: int = 0  # Active pages that were never in the list.
    problems: list[str] = field(default_factory=list)


def plan_adding(stored: list[Page], listed: PageList) -> Plan:
    """As for one URL: a page that is watched stays as it is, except that a default name gives way to the list's."""
    planner = _Planner(stored, listed)
    for row, known in planner.matched():
        with planner.reporting(row):
            if known is None:
                planner.add(row, row.draft)
                continue
            page = added_again(known, row.draft)
            planner.change(known, page)
            planner.plan.known += page.state is known.state
    return planner.plan


def plan_syncing(stored: list[Page], listed: PageList, *, everything: bool = False) -> Plan:
    """With `everything`, pages that were never in the list are paused too."""
    planner = _Planner(stored, listed)
    matches = planner.matched()
    loose = {page.id: page for page in stored}
    for _, known in matches:
        loose.pop(known.id if known else 0, None)
    at_url = defaultdict(list)
    for page in loose.values():
        at_url[page.url].append(page)
    for row, known in matches:
        with planner.reporting(row):
            if known is None:
                likely = [*filter(None, [planner.named.get(row.draft.name)]), *at_url.get(row.draft.url, ())]
                known = next((page for page in likely if page.id in loose and _is_same(page, row, listed.key)), None)
            if known is None:
                planner.add(row, _following(replace(row.draft, state=State.ACTIVE), row.draft.state, listed.key))
            else:
                loose.pop(known.id, None)
                planner.change(known, _following(_equal_to(known, row), row.draft.state, listed.key))
                planner.plan.known += 1
    for page in loose.values():
        if page.state is State.ACTIVE and (everything or page.options.listed_in == listed.key):
            planner.change(page, _following(page, State.PAUSED, listed.key))
        else:
            planner.plan.strangers += page.state is State.ACTIVE
    return planner.plan


def _is_same(page: Page, row: Row, key: str) -> bool:
    """Whether a row means a page that has its name or URL, though it sends another request."""
    if page.url == row.draft.url:
        return page.options.listed_in == key or page.name == row.draft.name or row.columns.isdisjoint(_REQUEST_FIELDS)
    # What was set by hand, such as a token, must not follow the page to wherever someone else's list points.
    is_plain = all(getattr(page.options, name) == DEFAULT_OPTIONS[name] for name in _REQUEST_FIELDS)
    return page.options.listed_in == key and (is_plain or not row.draft.options.reach)


def _equal_to(page: Page, row: Row) -> Page:
    draft, moved = row.draft, row.draft.url != page.url
    columns = row.columns - {"reach"}
    if "body" in columns:
        columns |= {"method"}
    if columns & {"wait_for", "login_state"} and draft.options.browser:
        columns |= {"browser"}
    if moved:
        columns |= {"login", "reach", *(["site"] if page.site == draft_page(page.url).site else [])}
    elif draft.options.login:
        columns |= {"login"}
    own = {name: getattr(draft, name) for name in ("url", "site", "tags", "rank") if name in columns}
    options = {name: getattr(draft.options, name) for name in columns if name in DEFAULT_OPTIONS}
    changed = replace(page.options, **options) if options else page.options
    return replace(page, name=draft.name or page.name, options=changed, **own)


def _following(page: Page, wanted: State, key: str) -> Page:
    """A list pauses and resumes, but never undoes a pause or a removal that was made by hand."""
    by_hand = page.state is State.REMOVED or (page.state is State.PAUSED and not page.options.paused_by_list)
    paused = not by_hand and wanted is not State.ACTIVE
    state = page.state if by_hand else State.PAUSED if paused else State.ACTIVE
    if (state, key, paused) == (page.state, page.options.listed_in, page.options.paused_by_list):
        return page
    return replace(page, state=state, options=replace(page.options, listed_in=key, paused_by_list=paused))


class _Planner:
    def __init__(self, stored: list[Page], listed: PageList) -> None:
        self.plan = Plan()
        self.named = {page.name: page for page in stored}
        self._listed = listed
        self._by_request = {page.request_key: page for page in stored}
        self._numbers: Counter[str] = Counter()
        self._wanted_names = {row.draft.name for row in listed.rows.values()}

    @contextmanager
    def reporting(self, row: Row) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.plan.problems.append(f"{row.place}: {error}")

    def matched(self) -> list[tuple[Row, Page | None]]:
        """Each row, and the page that sends its request."""
        matches = []
        for key, row in self._listed.rows.items():
            with self.reporting(row):
                if lacks_secrets(row.draft):
                    row = row._replace(draft=self._with_secrets(row.draft))
                    key = row.draft.request_key
                matches.append((row, self._by_request.get(key)))
        return matches

    def add(self, row: Row, draft: Page) -> None:
        name = draft.name or self._free_name(row.title or default_name(draft.url))
        page = replace(draft, name=name, options=replace(draft.options, listed_in=self._listed.key))
        self._claim_name(page)
        self.plan.new.append(page)

    def change(self, known: Page, page: Page) -> None:
        if page == known:
            return
        if (key := page.request_key) != known.request_key and self._by_request.setdefault(key, page) is not page:
            raise InputError(f"{self._by_request[key].name!r} already sends that very request. Purge one of the two.")
        if page.name != known.name:
            self._claim_name(page)
            del self.named[known.name]
        self.plan.changed.append((known, page))

    def _claim_name(self, page: Page) -> None:
        if (holder := self.named.setdefault(page.name, page)) is not page:
            raise InputError(f"The name {page.name!r} is taken by {holder.url}. Give this page another.")

    def _free_name(self, plain: str) -> str:
        name = plain
        while name in self.named or name in self._wanted_names:
            self._numbers[plain] += 1
            name = f"{plain}-{self._numbers[plain] + 1}"
        return name

    @cached_property
    def _by_hidden_name(self) -> dict[str, list[Page]]:
        """The pages by their names as an export writes them, since a name can be a URL."""
        by_name = defaultdict(list)
        for page in self.named.values():
            by_name[hide(page.name)].append(page)
        return by_name

    def _with_secrets(self, draft: Page) -> Page:
        """In the home that it came from, an export still means the secrets that it left out."""
        namesakes = [self.named[draft.name]] if draft.name in self.named else self._by_hidden_name[draft.name]
        namesakes = [page for page in namesakes if draft.url in (page.url, hide(page.url))]
        if len(namesakes) == 1:
            known = namesakes[0]
            shown = hidden_page(known).options
            same = [name for name in _SECRET_FIELDS if getattr(shown, name) == getattr(draft.options, name)]
            kept: dict[str, Any] = {name: getattr(known.options, name) for name in same}
            draft = replace(draft, name=known.name, url=known.url, options=replace(draft.options, **kept))
        if lacks_secrets(draft):
            raise InputError(f"{HIDDEN} stands for a secret. Write it as ${{VARIABLE}}, or export --with-secrets.")
        return draft
