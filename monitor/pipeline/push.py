"""Stores a capture that someone else fetched. From the backlog on, it takes the way of a fetched one."""

from dataclasses import dataclass, replace
from datetime import timedelta

from analysis.base.errors import InputError
from analysis.base.plain_text import one_line
from analysis.base.times import format_time
from analysis.items.output import ScraperRequest
from analysis.items.url_shapes import are_alike
from monitor.alerts.lifecycle import end_incident
from monitor.base.secrets import inert_url
from monitor.base.urls import split_url
from monitor.fetch.addresses import AddressPolicy
from monitor.home import Home
from monitor.pages.watchlist import add_page, draft_page, free_name
from snapshots.db.store import Connection
from snapshots.tables import captures, pages
from snapshots.tables.captures import Attempt, Capture
from snapshots.tables.incidents import PUSHES, STALE
from snapshots.tables.pages import Options, Page, State

_LONGEST_TYPE = 400
_MOST_TAGS = 20
_ONE_CRAWL = timedelta(hours=6)


@dataclass(frozen=True)
class Push:
    url: str
    body: bytes
    content_type: str | None = None
    status: int = 200
    final_url: str | None = None
    parent: str | None = None  # The URL that led to it, if it is a sample of a crawl's pages.
    tags: tuple[str, ...] = ()  # For a new page.


def store_push(home: Home, push: Push) -> tuple[Page, int]:
    """Its page, and the new capture's id."""
    if not 200 <= push.status <= 599 or push.status == 304:
        raise InputError(f"{push.status} is not the status of a whole response. Give 200 to 599, other than 304.")
    if len(push.tags) > _MOST_TAGS:
        raise InputError(f"There are {len(push.tags):,} tags. Give at most {_MOST_TAGS}.")
    url = _plain(push.url)
    final_url, parent = _plain(push.final_url or url), _plain(push.parent) if push.parent else None
    page_id = _page_for(home, url, parent, push.tags).id
    content_type = one_line(push.content_type, _LONGEST_TYPE) if push.content_type else None
    with home.store.write() as db:
        page = _taking_pushes(db, page_id, parent)
        # Timed under the page's lock, so that pushes at once are stored in the order of their times.
        now, headers = home.clock.now(), {"content-type": content_type} if content_type else {}
        attempts = (Attempt(format_time(now), 0, final_url, push.status, headers),)
        # Analysis begins afresh at a new key, which a page that has gone on with another day's URL must not get.
        before = captures.latest(db, page.id) if page.options.pushed else None
        is_same = before and before.source == "pushed" and pages.is_of_present_url(db, page.id, before.id)
        key = before.request_key if before and is_same else page.request_key
        capture = Capture(page.id, now, "pushed", "api", key, push.status, content_type, None, attempts)
        end_incident(db, home.settings.alerts, home.clock, STALE, page=page, subject=PUSHES)
        return page, captures.add(db, capture, push.body)


def _plain(url: str) -> str:
    """Without a login."""
    return split_url(inert_url(url))[0]


def _page_for(home: Home, url: str, parent: str | None, tags: tuple[str, ...]) -> Page:
    # Should it ever be fetched, it is still a stranger's URL.
    options = Options(reach=AddressPolicy.PUBLIC.value, pushed=True, pushed_from=parent)
    draft = replace(draft_page(url), tags=tuple(sorted({tag.strip() for tag in tags} - {""})), options=options)
    with home.store.read() as db:
        known = pages.at_url(db, url)
    if not known and (moved := _carried_on(home, draft)):
        return moved
    if not known:
        return add_page(home.store, home.clock, draft)[0]
    known = [page for page in known if page.state is not State.REMOVED] or known
    known = [page for page in known if page.options.pushed] or known
    known = [page for page in known if page.request_key == draft.request_key] or known
    if len(known) > 1:
        raise InputError("Several pages have that URL. Give just one of them `domdrift edit --pushed`.")
    return known[0]


def _carried_on(home: Home, draft: Page) -> Page | None:
    """Return a page of an earlier crawl that goes on with this URL, so that dated URLs add no pages.

    It is one whose URL differs only in a value and was pushed by one crawl alone, or a sample that has expired.
    """
    request, earlier = ScraperRequest(draft.url), home.clock.now() - _ONE_CRAWL
    with home.store.write() as db:
        kin = pages.tagged_alike(db, draft.tags, draft.site) if draft.tags else []
        for page in (
            page
            for page in kin
            if page.options.pushed and bool(page.options.pushed_from) == bool(draft.options.pushed_from)
        ):
            latest, before = captures.latest(db, page.id), captures.before_latest(db, page.id)
            is_expired = page.state is State.REMOVED and bool(page.options.pushed_from)
            is_dated = page.state is State.ACTIVE and are_alike(ScraperRequest(page.url), request)
            is_past = latest.captured_at < earlier if latest else (pages.added_at(db, page.id) or earlier) < earlier
            was_steady = (
                latest
                and before
                and latest.attempts[-1].url == before.attempts[-1].url
                and before.captured_at < latest.captured_at - _ONE_CRAWL
            )
            if (is_expired or (is_dated and is_past and not was_steady)) and pages.lock(db, page.id):
                moved = replace(
                    page,
                    url=draft.url,
                    state=State.ACTIVE,
                    options=replace(page.options, pushed_from=draft.options.pushed_from),
                )
                if is_expired or draft.options.pushed_from:
                    pages.save(db, moved := replace(moved, name=free_name(db, draft.url)))
                else:
                    pages.carry_on(db, moved)
                return moved
    return None


def _taking_pushes(db: Connection, page_id: int, parent: str | None) -> Page:
    if not pages.lock(db, page_id) or (page := pages.with_id(db, page_id)) is None:
        raise InputError("The page was deleted just now. Push again to add it anew.")
    if page.options.pushed_from and page.state is not State.PAUSED:
        # A sample that had expired is back, perhaps by way of another page.
        options = replace(page.options, pushed_from=parent)
        if (current := replace(page, state=State.ACTIVE, options=options)) != page:
            pages.save(db, current)
        return current
    if page.state is not State.ACTIVE:
        raise InputError(f"The page at that URL is {page.state}, so it takes no pushes. Use `domdrift resume`.")
    return page
