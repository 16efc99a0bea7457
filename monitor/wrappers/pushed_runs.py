"""Answers a spider's run from the pages that its own crawl has pushed."""

from dataclasses import replace
from datetime import timedelta

from analysis.base.errors import InputError
from analysis.items.output import ScraperRequest, Step
from analysis.items.recording import recording_of_pages
from monitor.base.urls import split_url
from monitor.home import Home
from monitor.scrapers.answers import Offer
from monitor.scrapers.live_answers import new_recording
from monitor.scrapers.push_middleware import without_secrets
from monitor.scrapers.recorded_answers import RecordedAnswers, Replay
from monitor.wrappers.registry import Wrapper
from monitor.wrappers.stored_runs import answer_of
from snapshots.tables import captures, pages, scraper_pages
from snapshots.tables.pages import State

# Older captures are of an earlier crawl, and would pass for the site as it is now.
_ONE_CRAWL = timedelta(hours=12)
_MOST_PAGES = 200


class PushedAnswers(RecordedAnswers):
    def __init__(self, replay: Replay) -> None:
        super().__init__(replay, pushed_request)
        self.starts: list[ScraperRequest] = []

    def choose(self, offers: list[Offer], steps: list[Step]) -> Offer | None:
        self.starts = self.starts or [offer.request for offer in offers if not offer.depth]
        return super().choose(offers, steps)


def pushed_replay(home: Home, wrapper: Wrapper, capture_ids: list[int]) -> Replay:
    """Return the latest crawl's pages: those of these captures, those with the spider's tag, and those that it read."""
    with home.store.read() as db:
        page_ids = {link.page_id for link in scraper_pages.of_scraper(db, wrapper.name)}
        page_ids |= {capture.page_id for key in capture_ids if (capture := captures.with_id(db, key))}
        known = {
            page.id: page for page in pages.with_ids(db, page_ids) + pages.resembling(db, (), (wrapper.row.target,), ())
        }
        own = (page for page in known.values() if page.state is State.ACTIVE and page.options.pushed)
        latest = [(page, capture) for page in own if (capture := captures.latest(db, page.id))]
    latest.sort(key=lambda pair: pair[1].position, reverse=True)
    at = latest[0][1].captured_at if latest else home.clock.now()
    fresh = [(page, capture) for page, capture in latest[:_MOST_PAGES] if capture.captured_at > at - _ONE_CRAWL]
    answered = [(page, answer) for page, capture in fresh if (answer := answer_of(home, page, capture))]
    pushed = recording_of_pages(at, [answer for _, answer in answered])
    visits = [
        replace(visit, is_start=not page.options.pushed_from)
        for visit, (page, _) in zip(pushed.visits, answered, strict=True)
    ]
    return Replay(replace(new_recording(wrapper.scraper, at), answers=pushed.answers, visits=tuple(visits)))


def pushed_request(request: ScraperRequest) -> tuple[str, str]:
    """Return the method, and the URL under which the middleware pushes that request's page."""
    try:
        return request.method, split_url(without_secrets(request.url))[0]
    except (InputError, ValueError):
        return request.method, request.url
