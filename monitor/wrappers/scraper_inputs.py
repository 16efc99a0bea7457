"""Makes stored captures into what a scraper is given."""

from datetime import timedelta
from functools import partial

from analysis.items.output import ScraperRequest
from analysis.items.scraper_state import Trail, Visit
from monitor.home import Home
from monitor.pages.lookup import capture_with_id, input_of
from monitor.scrapers.scraper import Scraper, ScraperInput, ScraperResponse
from monitor.scrapers.secret_values import revealed_request
from monitor.wrappers.scraper_links import page_for, storable
from snapshots.db.store import Connection, Store
from snapshots.tables import captures, scraper_pages, series
from snapshots.tables.captures import Capture, Position
from snapshots.tables.pages import Page, State
from snapshots.tables.scraper_pages import PageLink

_LONGEST_TRAIL = 20
_STILL_CURRENT = timedelta(days=1)


def trail_to(store: Store, scraper: str, page: Page, capture_id: int) -> Trail:
    with store.read() as db:
        link = _link(db, scraper, page.id)
        own = ScraperRequest(page.url, page.options.method, body=page.options.body)
        trail = [Visit(link.request if link else own, capture_id)]
        while link and link.parent_id and link.parent_capture_id and len(trail) < _LONGEST_TRAIL:
            parent_capture_id, link = link.parent_capture_id, _link(db, scraper, link.parent_id)
            if link:
                trail.insert(0, Visit(link.request, parent_capture_id))
    return tuple(trail)


def with_latest_parents(store: Store, trail: Trail) -> Trail:
    """A scraper that is mended for a parent's new layout finds its requests only there."""
    with store.read() as db:
        parents = ((visit, captures.with_id(db, visit.capture_id)) for visit in trail[:-1])
        latest = [(visit, series.good_ids(db, capture.page_id, 1) if capture else []) for visit, capture in parents]
    return (*(visit._replace(capture_id=ids[0]) if ids else visit for visit, ids in latest), *trail[-1:])


def scraper_input(home: Home, scraper: Scraper, trail: Trail) -> ScraperInput | None:
    """None if one of the captures is gone, or its body is damaged."""
    found = [capture_with_id(home.store, visit.capture_id) for visit in trail]
    answers = (
        _response(home, revealed_request(visit.request), capture) for visit, capture in zip(trail, found, strict=True)
    )
    responses = list(filter(None, answers))
    if not trail or len(responses) < len(trail) or found[-1] is None:
        return None
    return ScraperInput(responses[-1], tuple(responses[:-1]), partial(_answer, home, scraper, found[-1].position))


def _link(db: Connection, scraper: str, page_id: int) -> PageLink | None:
    return next((link for link in scraper_pages.of_page(db, page_id) if link.scraper == scraper), None)


def _response(home: Home, request: ScraperRequest, capture: Capture | None) -> ScraperResponse | None:
    if capture is None or (page_input := input_of(home, capture)) is None or page_input.body is None:
        return None
    status = 200 if capture.status in (None, 304) else capture.status or 200
    final_url = capture.attempts[-1].url if capture.attempts else None
    return ScraperResponse(request, page_input.body, capture.content_type, status, final_url)


def _answer(home: Home, scraper: Scraper, at: Position, request: ScraperRequest) -> ScraperResponse | None:
    """From the page's last good capture before that position, as a round takes a function's own page last."""
    if (stored := storable(request, scraper)) is None:
        return None
    with home.store.read() as db:
        if (page := page_for(db, stored)) is None:
            return None
        earlier = captures.with_id(db, next(iter(series.good_ids(db, page.id, 1, before=at)), 0))
        later = next(iter(captures.following(db, page.id, at, 1)), None)
        # A page that was let go for a time has old captures, which would pass for the site as it is now.
        if earlier and earlier.captured_at < at[0] - _STILL_CURRENT:
            is_back = later and later.status == 200 and later.captured_at - at[0] < at[0] - earlier.captured_at
            earlier = None if is_back or page.state is State.REMOVED else earlier
        failed = captures.latest(db, page.id) if page.state is not State.REMOVED else None
    return _response(home, request, earlier or later or failed)
