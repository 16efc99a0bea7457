"""Stores a run's answers as captures. A page can go on with a new URL, so that their number is bounded."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from analysis.base.errors import InputError
from analysis.base.plain_text import one_line
from analysis.base.secrets import VARIABLE
from analysis.base.times import format_time
from analysis.base.verdicts import Verdict
from analysis.items.output import ScraperRequest
from analysis.items.recording import Answer, Recording, Visit
from analysis.items.url_shapes import are_alike, url_shape
from monitor.alerts.lifecycle import end
from monitor.home import Home
from monitor.pages.clock_steps import time_in_order
from monitor.pages.watchlist import check_page, draft_page, free_name, insert_page
from monitor.wrappers.registry import Wrapper
from snapshots.db import locks
from snapshots.db.store import Connection
from snapshots.tables import captures, incidents, pages, scraper_pages, series
from snapshots.tables.captures import BY_SCRAPER, Attempt, Capture
from snapshots.tables.incidents import CHANGE, STALE
from snapshots.tables.pages import SHARED, Options, Page, State
from snapshots.tables.scraper_pages import PageLink

_LONGEST_HEADER_KEPT = 400
_LONGEST_BODY_KEPT = 2_000


class RunPages:
    """For the one transaction that records a run."""

    def __init__(
        self,
        db: Connection,
        home: Home,
        wrapper: Wrapper,
        recording: Recording,
        broken_visits: Collection[int] = (),
    ) -> None:
        self._broken_visits = broken_visits
        self._db, self._home, self._wrapper, self._recording = db, home, wrapper, recording
        locks.take(db, "scraper pages")  # Two machines would each add the page that two scrapers share.
        links = scraper_pages.of_scraper(db, wrapper.name)
        self._pages = {page.id: page for page in pages.with_ids(db, [link.page_id for link in links])}
        self._free = {link.page_id: link for link in links}
        self.page_ids: dict[int, int] = {}  # By visit.

    def store(self, *, down_visit: int | None, outage: str | None) -> Recording:
        """Return the recording with the ids of its captures. That of `down_visit` is stored as an outage."""
        visits = dict(enumerate(self._recording.visits))
        for choose in (self._same_page, self._other_page):
            for number in sorted(visits.keys() - self.page_ids.keys()):
                if page := choose(visits[number]):
                    self._link(number, visits[number], page)
        answers = list(self._recording.answers)
        for number, page_id in sorted(self.page_ids.items(), key=lambda pair: pair[1]):
            last = visits[number].answers[-1]
            error = (answers[last].error or outage) if number == down_visit else None
            if self._takes_capture(self._pages[page_id], answers[last], error):
                answers[last] = replace(answers[last], capture_id=self._capture(page_id, visits[number], error))
        return replace(self._recording, answers=tuple(answers))

    def link_pushed(self) -> None:
        """Note which pushed pages the run read."""
        for number, visit in enumerate(self._recording.visits):
            capture = captures.with_id(self._db, self._recording.answers[visit.answers[-1]].capture_id or 0)
            if capture and (page := pages.with_id(self._db, capture.page_id)):
                self._link(number, visit, page)

    def await_pushes(self, starts: list[ScraperRequest]) -> None:
        """Make pages of a new spider's start requests, so that it is told if its crawl never pushes them."""
        for request in starts if not self._pages else ():
            if draft := self._draft(request, None):
                draft = replace(draft, options=replace(draft.options, pushed=True))
                known = pages.with_request(self._db, draft.request_key)
                page = known or insert_page(self._db, self._home.clock, draft)
                scraper_pages.save(self._db, PageLink(page.id, self._wrapper.name, request, is_start=True))

    def let_go_of_unused(self) -> None:
        """Remove the pages that a good run no longer asks for. Their history is kept, and they can be used again."""
        for link in [link for link in self._free.values() if link.is_used]:
            page = self._pages[link.page_id]
            if not self._is_own(page):
                scraper_pages.remove(self._db, link)
            elif page.state is State.ACTIVE:
                scraper_pages.save(self._db, replace(link, is_used=False, is_broken=False))
                _remove_page(self._db, self._home, page)

    def _same_page(self, visit: Visit) -> Page | None:
        same = (link for link in self._free.values() if link.request.sent == visit.request.sent)
        return next((self._pages[link.page_id] for link in same), None)

    def _other_page(self, visit: Visit) -> Page | None:
        if (draft := self._draft(visit.request, SHARED)) is None:
            return None
        known = pages.with_request(self._db, draft.request_key)
        if known and not visit.is_private and known.id not in self.page_ids.values() and _can_share(known):
            return known
        if known or visit.is_private:
            slots = (f"{self._wrapper.name} {number}" for number in range(1, 10_000))
            drafts = (replace(draft, options=replace(draft.options, scraped=slot)) for slot in slots)
            draft = next(candidate for candidate in drafts if not pages.with_request(self._db, candidate.request_key))
        if (spare := self._spare_for(visit)) is None:
            return insert_page(self._db, self._home.clock, draft)
        page = self._pages[spare.page_id]
        request = {name: getattr(draft.options, name) for name in ("method", "body", "scraped")}
        moved = replace(page, url=draft.url, site=draft.site, options=replace(page.options, **request))
        if self._is_the_same_page(visit, spare):
            pages.carry_on(self._db, moved)
            return moved
        _end_page_incidents(self._db, self._home, page)
        pages.save(self._db, moved := replace(moved, name=free_name(self._db, draft.url)))
        return moved

    def _spare_for(self, visit: Visit) -> PageLink | None:
        def fit(link: PageLink) -> tuple[bool, bool, bool, bool]:
            is_kin = link.request.callback == visit.request.callback and link.is_start == visit.is_start
            is_same_shape = url_shape(link.request.url) == url_shape(visit.request.url)
            return is_kin, are_alike(link.request, visit.request), is_same_shape, link.is_used

        spare = (link for link in self._free.values() if self._is_spare(link))
        best = max(spare, key=fit, default=None)
        is_full = len(self._pages) >= self._wrapper.scraper.requests
        return best if best and (is_full or (fit(best)[0] and (fit(best)[2] or not best.is_used))) else None

    def _is_spare(self, link: PageLink) -> bool:
        page = self._pages[link.page_id]
        # A function that is given URLs has a run for each, and the others' pages are not for this run to take.
        is_given = link.is_start and link.is_used and self._recording.url is not None and not self._is_near_given(link)
        return self._is_own(page) and not is_given and (page.state is State.ACTIVE or not link.is_used)

    def _is_near_given(self, link: PageLink) -> bool:
        first = self._recording.visits[0].request
        return link.request.url.partition("?")[0] == first.url.partition("?")[0] and first.url != self._recording.url

    def _is_own(self, page: Page) -> bool:
        return bool(page.options.scraped) and len(scraper_pages.of_page(self._db, page.id)) == 1

    def _is_the_same_page(self, visit: Visit, link: PageLink) -> bool:
        """Today's gazette is yesterday's page again, and one product in the place of another is not."""
        kinds = Counter((visit.request.callback, url_shape(visit.request.url)) for visit in self._recording.visits)
        is_alone = kinds[visit.request.callback, url_shape(visit.request.url)] == 1
        return link.is_used and are_alike(link.request, visit.request) and (visit.is_start or is_alone)

    def _link(self, number: int, visit: Visit, page: Page) -> None:
        known = self._free.pop(page.id, None)
        if page.state is State.REMOVED and page.options.scraped and not (known and known.is_used):
            pages.save(self._db, page := replace(page, state=State.ACTIVE))
        if known is None and page.options.scraped:  # It is no longer spare for whoever had it before.
            for other in (link for link in scraper_pages.of_page(self._db, page.id) if not link.is_used):
                scraper_pages.remove(self._db, other)
        self._pages[page.id], self.page_ids[number] = page, page.id
        if (
            link := PageLink(
                page.id, self._wrapper.name, visit.request, visit.is_start, True, number in self._broken_visits
            )
        ) != known:
            scraper_pages.save(self._db, link)

    def _takes_capture(self, page: Page, answer: Answer, error: str | None) -> bool:
        """A page that domdrift fetches too takes only what cannot contradict its own checks."""
        if page.state is not State.ACTIVE or not pages.lock(self._db, page.id):
            return False
        if page.options.scraped:
            return bool(answer.status or error)
        latest = captures.latest(self._db, page.id)
        row = series.row_of(self._db, latest.id) if latest else None
        return answer.status == 200 and not error and not (row and row["verdict"] == Verdict.OUTAGE)

    def _capture(self, page_id: int, visit: Visit, error: str | None) -> int:
        db, at = self._db, self._recording.at.replace(microsecond=0)
        last, before = self._recording.answers[visit.answers[-1]], captures.latest(db, page_id)
        key = self._pages[page_id].request_key
        # Analysis begins afresh at a new key, which a page whose history goes on must not get.
        if before and self._pages[page_id].options.scraped and pages.is_of_present_url(db, page_id, before.id):
            # What domdrift once fetched there by itself had no session, and may be another page.
            is_comparable = before.transport == BY_SCRAPER or not visit.is_private
            key = before.request_key or key if is_comparable else f"{key} in a session"
        is_later = before is None or before.captured_at <= at
        when = at if is_later else time_in_order(db, page_id, self._home.clock.now())
        content_type = one_line(last.header("content-type") or "", _LONGEST_HEADER_KEPT) or None
        capture = Capture(
            page_id, when, "fetched", BY_SCRAPER, key, last.status, content_type, error, (_attempt_of(last, at),)
        )
        return captures.add(db, capture, last.body if last.status else None)

    def _draft(self, request: ScraperRequest, scraped: str | None) -> Page | None:
        """Return None if it cannot be a page. A site's `${NAME}` must never stand for one of our variables."""
        own = set(self._wrapper.scraper.variables.values())

        def inert(text: str) -> str:
            return VARIABLE.sub(lambda match: match[0] if match[0] in own else f"$%7B{match[1]}%7D", text)

        body = request.body and inert(request.body)[:_LONGEST_BODY_KEPT]
        options = Options(method=request.method, body=body, owner=self._wrapper.project.settings.owner, scraped=scraped)
        try:
            draft = replace(
                draft_page(inert(request.url)), tags=(self._wrapper.name,), options=replace(options, reach="public")
            )
            check_page(draft)
        except InputError:
            return None
        return draft


def unlink_pages(db: Connection, home: Home, scraper: str) -> None:
    """Let go of all a scraper's pages. One that only it wanted is removed, and its history is kept."""
    for link in scraper_pages.of_scraper(db, scraper):
        scraper_pages.remove(db, link)
        page = pages.with_id(db, link.page_id)
        is_its_own = page and (page.options.scraped or (page.options.pushed and scraper in page.tags))
        if page and is_its_own and not scraper_pages.of_page(db, page.id):
            _remove_page(db, home, page)


def _can_share(page: Page) -> bool:
    return bool(page.options.scraped) or (
        page.state is State.ACTIVE and page.options.is_fetched and not page.options.browser
    )


def _remove_page(db: Connection, home: Home, page: Page) -> None:
    pages.save(db, replace(page, state=State.REMOVED))
    _end_page_incidents(db, home, page)


def _end_page_incidents(db: Connection, home: Home, page: Page) -> None:
    """The scraper's own incidents are about all its pages, and go on. A change that was told stays to be read."""
    for incident in incidents.listed(db, page_id=page.id):
        is_live = incident.ongoing or incident.state in incidents.UNRESOLVED
        is_told_change = incident.kind == CHANGE and not incident.ongoing
        if is_live and not is_told_change and (incident.kind == STALE or not incident.subject):
            end(db, home.settings.alerts, home.clock, incident, "no scraper asks for it now", quietly=True)


def _attempt_of(answer: Answer, at: datetime) -> Attempt:
    headers = {one_line(name.lower()): one_line(value, _LONGEST_HEADER_KEPT) for name, value in answer.headers}
    return Attempt(format_time(at), 0, one_line(answer.url or answer.request.url), answer.status, headers, answer.error)
