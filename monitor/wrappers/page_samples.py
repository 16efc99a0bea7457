"""Chooses which of the requests that a page led to are watched: a few for each callback, or all of a function's."""

from collections import Counter
from dataclasses import dataclass, replace
from http import HTTPStatus

from analysis.items.output import ScraperRequest
from monitor.base.urls import host_of
from monitor.fetch.addresses import AddressPolicy, address_policy_of, resolve_if_possible
from monitor.home import Home
from monitor.scrapers.scraper import ScraperKind
from monitor.wrappers.projects import RegisteredScraper
from monitor.wrappers.scraper_links import link_page, page_for, storable, unlink_page
from snapshots.db.store import Connection
from snapshots.tables import captures, scraper_pages, scraper_states
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page, State
from snapshots.tables.scraper_pages import Origin, PageLink

SAMPLES = 3
MOST_REQUESTED = 200
_MOST_CALLBACKS = 12
_REQUESTS_READ = 2_000
_GONE = (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)


@dataclass(frozen=True)
class Leads:
    """The requests that a scraper made of one capture."""

    capture_id: int
    requests: list[ScraperRequest]
    reach: AddressPolicy
    is_whole: bool  # The run was sound, so what it did not ask for is no longer wanted.


def leads_of(
    home: Home, found: RegisteredScraper, page: Page, capture: Capture, requests: list[ScraperRequest], is_whole: bool
) -> Leads:
    """They may go only where a redirect from that page could."""
    reach, host = AddressPolicy.PUBLIC, host_of(capture.attempts[-1].url if capture.attempts else page.url)
    if requests and page.options.reach != reach.value and not page.options.pushed:
        reach = address_policy_of(resolve_if_possible(host, home.settings.fetch.timeout))
    usable = filter(None, (storable(request, found.scraper) for request in requests[:_REQUESTS_READ]))
    return Leads(capture.id, list(usable), reach, is_whole)


def follow_leads(db: Connection, home: Home, found: RegisteredScraper, page: Page, leads: Leads) -> None:
    asked = {(request.sent, request.callback): request for request in leads.requests}
    callbacks = {request.callback for request in leads.requests}
    is_spider = found.scraper.kind is ScraperKind.SCRAPY
    for link in scraper_pages.children(db, page.id):
        if link.scraper != found.name:
            continue
        if request := asked.get((link.request.sent, link.request.callback)):
            scraper_pages.save(db, replace(link, request=request, parent_capture_id=leads.capture_id))
        elif leads.is_whole or (is_spider and link.request.callback in callbacks):
            unlink_page(db, home, link)
    links = scraper_pages.of_scraper(db, found.name)
    linked = {page.id, *(link.page_id for link in links)}
    counts = Counter(link.request.callback for link in links if link.origin is not Origin.START)
    origin, most = (Origin.SAMPLED, SAMPLES) if is_spider else (Origin.REQUESTED, MOST_REQUESTED)
    options = {"reach": leads.reach.value, "owner": found.project.settings.owner}
    options |= {"pushed": True, "pushed_from": page.url} if page.options.pushed else {}  # type: ignore[dict-item]
    for request in asked.values():
        if counts[request.callback] >= most or (not counts[request.callback] and len(+counts) >= _MOST_CALLBACKS):
            continue
        known = page_for(db, request)
        if known and (known.id in linked or (is_spider and known.state is State.REMOVED and _is_gone(db, known.id))):
            continue
        linked.add(link_page(db, home, PageLink(0, found.name, origin, request, page.id, leads.capture_id), **options))
        counts[request.callback] += 1


def drop_if_expired(db: Connection, home: Home, page: Page, capture: Capture) -> bool:
    """A sample that is gone is no outage, unless it is the last of its kind. Its parent's next check replaces it."""
    links = scraper_pages.of_page(db, page.id) if capture.status in _GONE else []
    if not any(link.owns_page for link in links) or not all(_has_living_peer(db, link) for link in links):
        return False
    for link in sorted(links, key=lambda link: not link.owns_page):
        unlink_page(db, home, next(one for one in scraper_pages.of_page(db, page.id) if one.scraper == link.scraper))
        if link.parent_id and (state := scraper_states.of_page(db, link.parent_id).get(link.scraper)):
            scraper_states.save(db, link.scraper, link.parent_id, state.to_be_run_again())
    return True


def _has_living_peer(db: Connection, link: PageLink) -> bool:
    """A function's page that is gone is fetched again if the function still asks for it, and is then an outage."""
    if link.origin is Origin.REQUESTED:
        return any(one.status not in _GONE for one in [captures.before_latest(db, link.page_id)] if one)
    peers = (one for one in scraper_pages.of_scraper(db, link.scraper) if one.page_id != link.page_id)
    alike = (one for one in peers if (one.origin, one.request.callback) == (Origin.SAMPLED, link.request.callback))
    return link.origin is Origin.SAMPLED and any(not _is_gone(db, one.page_id) for one in alike)


def _is_gone(db: Connection, page_id: int) -> bool:
    return (latest := captures.latest(db, page_id)) is not None and latest.status in _GONE
