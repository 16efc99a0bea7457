"""Makes a scraper's request into a watched page, and lets the page go when it is no longer asked for."""

from dataclasses import replace

from analysis.base.errors import InputError
from analysis.base.secrets import VARIABLE
from analysis.items.output import ScraperRequest
from monitor.alerts.lifecycle import end
from monitor.base.secrets import inert_url
from monitor.home import Home
from monitor.pages.watchlist import check_page, draft_page, insert_page
from monitor.scrapers.scraper import Scraper
from monitor.scrapers.secret_values import concealed_request
from snapshots.db.store import Connection
from snapshots.tables import incidents, pages, scraper_pages
from snapshots.tables.pages import Page, State
from snapshots.tables.scraper_pages import PageLink


def storable(request: ScraperRequest, scraper: Scraper) -> ScraperRequest | None:
    """None if it cannot be a page. A site's `${NAME}` must not send out a variable, nor a secret be stored."""
    if any(VARIABLE.search(text) for text in (request.body or "", *request.headers.values())):
        return None
    request = concealed_request(replace(request, url=inert_url(request.url)), scraper)
    try:
        check_page(_draft(request))
    except InputError:
        return None
    return request


def page_for(db: Connection, request: ScraperRequest) -> Page | None:
    """One that the user watches already will do, whatever headers it sends, and so its history counts."""
    draft = _draft(request)
    sent = draft.options.method, draft.options.body
    found = [page for page in pages.at_url(db, draft.url) if (page.options.method, page.options.body) == sent]
    return min(
        found, key=lambda page: (page.state is State.REMOVED, page.request_key != draft.request_key), default=None
    )


def link_page(db: Connection, home: Home, link: PageLink, **options: object) -> int:
    """Gives the page's id, which `link` lacks. The `options` are for a page that is added."""
    page, draft = page_for(db, link.request), _draft(link.request)
    draft = replace(draft, tags=(link.scraper,), options=replace(draft.options, **options))  # type: ignore[arg-type]
    is_new = page is None or page.state is State.REMOVED
    if page is None:
        page = insert_page(db, home.clock, draft)
    elif is_new:
        pages.save(db, replace(page, state=State.ACTIVE))
        pages.set_due(db, page.id, None, None)
    scraper_pages.save(db, replace(link, page_id=page.id, owns_page=is_new))
    return page.id


def unlink_page(db: Connection, home: Home, link: PageLink) -> None:
    """With the pages that it led to. A page that only scrapers wanted is removed, and its history is kept."""
    scraper_pages.remove(db, link)
    for child in scraper_pages.children(db, link.page_id):
        if child.scraper == link.scraper:
            unlink_page(db, home, child)
    if not link.owns_page or not (page := pages.with_id(db, link.page_id)):
        return
    if others := scraper_pages.of_page(db, page.id):
        scraper_pages.save(db, replace(others[0], owns_page=True))
        return
    pages.save(db, replace(page, state=State.REMOVED))
    for incident in incidents.listed(db, page_id=page.id):
        # The scraper's own incident is about all its pages, and goes on.
        if (incident.ongoing or incident.state in incidents.UNRESOLVED) and not incident.evidence.findings:
            end(db, home.settings.alerts, home.clock, incident, "no scraper asks for it now", quietly=True)


def _draft(request: ScraperRequest) -> Page:
    page = draft_page(request.url if "://" in request.url else f"about:{request.url}")
    return replace(
        page, options=replace(page.options, method=request.method, body=request.body, headers=request.headers)
    )
