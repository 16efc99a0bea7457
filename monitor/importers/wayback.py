"""History from the Wayback Machine: at most one capture for each day or week."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from itertools import groupby
from typing import Any

from requests import RequestException
from wayback.exceptions import BlockedByRobotsError, BlockedSiteError, WaybackException

from analysis.base.errors import InputError
from analysis.base.plain_text import one_line
from analysis.base.secrets import VARIABLE
from monitor.base.page_privacy import why_private
from monitor.fetch.fetch_errors import FetchError
from monitor.importers.capture_import import Saved, Skip, store_history
from monitor.pages.watchlist import draft_page
from snapshots.db.store import Store
from snapshots.tables import captures
from snapshots.tables.pages import Page

# A revisit's status is "-". Errors are left out: they tell of the archive's crawler more than of the page.
_WORTH_PLAYING = "statuscode:(200|30[12378]|-)"
# Nine digits of a timestamp leave three candidates a day, however often the page was crawled.
_THINNED = "timestamp:9"
_MOST_TRIES = 3
# The client lets ValueError out when a redirect leads to no memento, and RuntimeError when an index ends oddly.
_UNPLAYABLE = (WaybackException, FetchError, RequestException, ValueError, RuntimeError)


@dataclass(frozen=True)
class Span:
    since: datetime
    until: datetime
    days: int  # In each period: 1, or 7 from a Monday.

    def period_of(self, moment: datetime) -> datetime:
        day = datetime.combine(moment.astimezone(UTC).date(), time(), UTC)
        return day - timedelta(days=day.weekday() % self.days)

    @property
    def periods(self) -> int:
        return (self.period_of(self.until) - self.period_of(self.since)).days // self.days + 1


def import_page(
    store: Store, client: Any, page: Page, span: Span, skip: Skip, advance: Callable[[int], None], *, is_named: bool
) -> int:
    """Import a page's copies, and return how many were new. A period that has a capture already costs no download.

    The archive is sent a private page's URL only if the user named that page.
    """
    if page.options.method != "GET" or page.options.login or VARIABLE.search(page.url):
        skip(f"{page.name} needs a login, a secret or a POST, so the archive was not asked for it.")
        return 0
    if not is_named and (reason := why_private(page)):
        skip(f"{page.name} {reason}, so the archive was not asked for it. Name the page to send its URL.")
        return 0
    added, done = 0, 0
    try:
        for start, records in groupby(_search(client, page, span), lambda record: span.period_of(record.timestamp)):
            if not _has_capture(store, page, start, span):
                # One at a time, so that a stop loses no download.
                added += store_history(store, page, _play(client, page, list(records), skip), "wayback")
            reached = Span(span.since, start, span.days).periods
            advance(max(reached - done, 0))
            done = reached
    except InputError as error:
        skip(f"{page.name}: {error}.")
    else:
        if not done:
            skip(f"The archive has no copy of {page.name} from those dates.")
    return added


def _search(client: Any, page: Page, span: Span) -> Iterator[Any]:
    # Exact, or a URL that ends in * would stand for a whole site.
    wanted = {"match_type": "exact", "filter_field": _WORTH_PLAYING, "collapse": _THINNED}
    try:
        for record in client.search(
            page.url.partition("#")[0], from_date=span.since, to_date=span.until, skip_malformed_results=False, **wanted
        ):
            if span.since <= record.timestamp <= span.until and (record.statuscode or 200) < 400:
                yield record
    except (BlockedSiteError, BlockedByRobotsError):
        raise InputError("the archive withholds this site") from None
    except _UNPLAYABLE:
        raise InputError("the answer to the search was not a CDX index; check --server, or try later") from None


def _has_capture(store: Store, page: Page, start: datetime, span: Span) -> bool:
    with store.read() as db:
        held = captures.latest(db, page.id, start + timedelta(days=span.days, seconds=-1), with_body=True)
    return held is not None and held.captured_at >= start and (held.status or 200) < 400


def _play(client: Any, page: Page, records: list[Any], skip: Skip) -> list[Saved]:
    """The first of the period's copies that plays, with its original bytes. A redirect is the last resort."""
    for record in sorted(records, key=lambda record: (record.statuscode or 200) != 200)[:_MOST_TRIES]:
        try:
            with client.get_memento(record) as memento:
                if memento.status_code == 200:
                    content_type = one_line(memento.headers.get("content-type", ""), 400) or None
                    # The archive sent a plain request. A page with cookies or a browser starts its own baseline.
                    plain = draft_page(page.url).request_key
                    return [Saved(record.timestamp, memento.content, 200, content_type, request_key=plain)]
                cause = f"it led to status {memento.status_code}"
        except _UNPLAYABLE as error:
            cause = str(error) if isinstance(error, FetchError) else "the archive could not play it"
    skip(f"{page.name} on {records[0].timestamp:%Y-%m-%d}: {cause}.")
    return []
