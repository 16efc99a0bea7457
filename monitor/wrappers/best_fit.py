"""Which wrapper fits a page."""

from dataclasses import dataclass, fields, replace

from analysis.base.errors import DomdriftError, InputError
from analysis.base.page_input import PageInput
from analysis.classes.classifier import learn
from analysis.items.output import ScraperRequest
from analysis.items.recording import Recording, page_answer, recording_of_pages
from analysis.items.run_checks import RunExpectation
from monitor.home import Home
from monitor.pages.lookup import stored_input
from monitor.scrapers.recorded_answers import Replay
from monitor.wrappers.kinds.sources import Checkouts
from monitor.wrappers.registry import all_wrappers
from monitor.wrappers.status import WrapperStatus, standings_of
from snapshots.tables import scraper_pages, series
from snapshots.tables.pages import Page

_SAMPLES = 4


@dataclass(frozen=True)
class Fit:
    wrapper: str
    fits: bool  # The page is of the class of its own pages, and has the fields that it always finds.
    similarity: float | None
    fields_found: int
    fields: int


PICK_COLUMNS = tuple(field.name for field in fields(Fit))


def ranked_wrappers(home: Home, page: PageInput) -> list[Fit]:
    """Return how well each wrapper fits the page, the best first. A spider counts with its callback that fits best."""
    fits = []
    with Checkouts(home.limits) as checkouts:
        for status, _ in standings_of(home, all_wrappers(home)):
            own = [_fit(home, status, page, *group, checkouts) for group in _pages_by_callback(home, status).items()]
            fits.append(min(own, key=_rank))
    return sorted(fits, key=_rank)


def _rank(fit: Fit) -> tuple[bool, float]:
    return not fit.fits, -fit.fields_found / max(fit.fields, 1) - (fit.similarity or 0)


def _pages_by_callback(home: Home, status: WrapperStatus) -> dict[str | None, dict[int, ScraperRequest]]:
    """Return the wrapper's requests, by their callback and the id of their page."""
    groups: dict[str | None, dict[int, ScraperRequest]] = {}
    for given in status.parts.values():
        if isinstance(given, Page):
            groups.setdefault(None, {})[given.id] = ScraperRequest(given.url)
    with home.store.read() as db:
        for link in scraper_pages.of_scraper(db, status.wrapper.name):
            if link.is_used:
                groups.setdefault(link.request.callback, {})[link.page_id] = link.request
    return groups or {None: {}}


def _fit(
    home: Home,
    status: WrapperStatus,
    page: PageInput,
    callback: str | None,
    requests: dict[int, ScraperRequest],
    checkouts: Checkouts,
) -> Fit:
    sample = list(requests)[:: len(requests) // _SAMPLES or 1][:_SAMPLES]
    with home.store.read() as db:
        latest = [capture_id for page_id in sample for capture_id in series.good_ids(db, page_id, 1)]
    try:
        model = learn("auto", [known for capture_id in latest if (known := stored_input(home, capture_id))], [])
        similarity = round(model.similarity(page), 3)
        is_member = model.is_member(similarity)
    except InputError:  # It has no pages to learn from, so its fields alone decide.
        similarity, is_member = None, True
    usual = next((state.expectation for state in status.states.values()), RunExpectation()).callbacks.get(
        callback or ""
    )
    is_needed = {name: not known.presence.longest_absence for name, known in usual.fields.items()} if usual else {}
    try:
        request = next(iter(requests.values()), ScraperRequest("https://example.invalid/"))
        output = checkouts.run(status.wrapper.scraper, _replay_of(home, page, request)).output
    except DomdriftError:
        return Fit(status.wrapper.name, False, similarity, 0, len(is_needed))
    is_needed = {path: not reading.is_optional for path, reading in output.readings.items()} or is_needed
    filled = {name for name, profile in output.profile.fields.items() if profile.filled}
    filled |= {path for path, reading in output.readings.items() if reading.count and not reading.lack}
    is_complete = bool(filled or output.requests) and all(name in filled for name in is_needed if is_needed[name])
    return Fit(
        status.wrapper.name, is_member and is_complete, similarity, len(filled & is_needed.keys()), len(is_needed)
    )


def _replay_of(home: Home, page: PageInput, request: ScraperRequest) -> Replay:
    """Return a recording in which the page stands in the place of one of the wrapper's own."""
    answer = page_answer(request, page.body or b"", page.content_type)
    recording: Recording = recording_of_pages(home.clock.now(), [answer])
    if request.callback:
        return Replay(replace(recording, entry=request), 0, request.callback)
    return Replay(replace(recording, page=answer, url=request.url))
