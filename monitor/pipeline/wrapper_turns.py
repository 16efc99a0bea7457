"""One wrapper's turn: the runs that it owes, each recorded as it ends, and then the analysis of what they captured."""

import zlib
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime
from itertools import takewhile

from analysis.items.item_expectation import ItemExpectation
from analysis.items.output import ScraperRequest
from analysis.items.recording import Recording
from analysis.items.scraper_state import ScraperState
from monitor.alerts.lifecycle import confirmable_at
from monitor.base.urls import server_of
from monitor.fetch.fetcher import fetcher_of
from monitor.home import Home
from monitor.pages.lookup import capture_with_id
from monitor.pipeline.change_notes import note_wrappers_on_changes
from monitor.pipeline.given_pages import GivenPages
from monitor.pipeline.host_holds import HostHolds
from monitor.pipeline.outcomes import Outcome, outcomes_of
from monitor.pipeline.turn_reasons import HANGS_BEFORE_A_REST, Reason, SourceChangedError
from monitor.scrapers.live_answers import LiveAnswers, new_recording
from monitor.scrapers.request_sample import RequestSample
from monitor.scrapers.run_log import Result
from monitor.wrappers.break_replay import BreakReplay
from monitor.wrappers.checks import Check, Checker
from monitor.wrappers.kinds.interface import Kind
from monitor.wrappers.pushed_runs import PushedAnswers, pushed_replay, pushed_request
from monitor.wrappers.readers import WHOLE_RUN
from monitor.wrappers.registry import Wrapper, wrappers_of
from monitor.wrappers.run_pages import RunPages
from monitor.wrappers.run_records import AFTER_A_FAULT, record_checks
from monitor.wrappers.run_times import RunTimes
from monitor.wrappers.status import status_of
from snapshots.tables import incidents, pages, scraper_pages, scraper_states, scrapers
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page, State
from snapshots.tables.scrapers import Takes

_LOCKS = 64
_START_PAGES_AWAITED = 10


def wrapper_lock(home: Home, wrapper: Wrapper, *, wait: bool) -> AbstractContextManager[bool]:
    """Lock the wrapper. In a cluster the scrapers of one server share a lock, as each machine keeps its own pace."""
    with home.store.read() as db:
        links = scraper_pages.of_scraper(db, wrapper.name) if home.machine else []
    key = next((server_of(link.request.url) for link in links if link.is_start), wrapper.name)
    return home.lock(lock_name("run", key), wait=wait)


def lock_name(work: str, key: str) -> str:
    """Return the name of a lock. Thousands of scrapers share a few dozen locks, as each is a file."""
    return f"locks/{work}-{zlib.crc32(key.encode(errors='replace')) % _LOCKS}"


def take_turn(home: Home, wrapper: Wrapper, kind: Kind, reason: Reason) -> list[Outcome]:
    """Return what came of the pages that it fetched. The caller holds its lock."""
    began, is_whole = home.clock.now(), reason is Reason.SCHEDULE and wrapper.has_schedule
    turn: GivenPages | _OwnPages
    if wrapper.row.takes is Takes.PAGE:
        turn = GivenPages(home, wrapper, kind)
        turn.read(reason)
    else:
        turn = _OwnPages(home, wrapper, kind)
        is_whole = turn.read(reason) or is_whole
    outcomes = outcomes_of(home, {capture.id: capture.page_id for capture in turn.captured}) if turn.captured else []
    page_ids = {capture.page_id for capture in turn.captured}
    note_wrappers_on_changes(home, page_ids)
    _plan_next(home, wrapper, began if is_whole else None, turn.retry_at, page_ids)
    return outcomes


class _OwnPages:
    """The turn of a scraper that asks for its own pages."""

    def __init__(self, home: Home, wrapper: Wrapper, kind: Kind) -> None:
        self._home, self._wrapper, self._kind = home, wrapper, kind
        self._checker, self._holds = Checker(home, wrapper, kind), HostHolds(home)
        self._fetcher = fetcher_of(home)
        self._hangs = 0
        self.captured: list[Capture] = []
        self.retry_at: datetime | None = None

    def read(self, reason: Reason) -> bool:
        """Make the runs that it owes. Return True if those were the first of all its parts."""
        with self._home.store.read() as db:
            backlog = scraper_pages.backlog_of(db, self._wrapper.name)
        if self._wrapper.is_pushed:
            self._read_pushes(backlog, reason)
        elif self._wrapper.row.takes is not Takes.UNKNOWN:
            self._clear(backlog)
            return self._crawl_parts(reason)
        return False

    def _read_pushes(self, backlog: list[int], reason: Reason) -> None:
        if backlog or self._is_behind(WHOLE_RUN, reason):
            replay, starts = pushed_replay(self._home, self._wrapper, backlog), list[ScraperRequest]()

            def run() -> Result:
                result = self._kind.run(answers := PushedAnswers(replay))
                starts[:] = [
                    ScraperRequest(pushed_request(start)[1], callback=start.callback)
                    for start in answers.starts
                    if start.method == "GET"
                ]
                return result

            check = self._checker.check(run, self._state(WHOLE_RUN))
            is_uncaptured = bool(check.result and check.result.output.is_uncaptured)
            if is_uncaptured:  # None of its start pages has been pushed.
                with self._home.store.write() as db:
                    RunPages(db, self._home, self._wrapper, replay.recording).await_pushes(
                        starts[:_START_PAGES_AWAITED]
                    )
            else:
                self._record(WHOLE_RUN, check)
            if is_uncaptured or not check.state.fault:
                self._clear(backlog)
            pushed = filter(None, (capture_with_id(self._home.store, capture_id) for capture_id in backlog))
            note_wrappers_on_changes(self._home, {capture.page_id for capture in pushed})

    def _crawl_parts(self, reason: Reason) -> bool:
        """Return True if all its parts were run."""
        with self._home.store.read() as db:
            if self._wrapper.name in scraper_pages.paused_scrapers(db) and reason not in (Reason.USER, Reason.EDIT):
                return False
            status = status_of(db, self._wrapper)
        parts = status.active
        due = [part for part in parts if reason is Reason.SCHEDULE or self._is_behind(part, reason)]
        for part in takewhile(lambda _: self._hangs < HANGS_BEFORE_A_REST, due):
            given, before = parts[part], self._state(part)
            if reason is Reason.SCHEDULE or not self._is_broken_as_before(part, before):
                self._crawl(part, given.url if isinstance(given, Page) else given, before)
        return bool(due) and not status.stored

    def _crawl(self, part: str, url: str | None, before: ScraperState | None) -> None:
        home, wrapper = self._home, self._wrapper
        with home.store.read() as db:
            links = [link for link in scraper_pages.of_scraper(db, wrapper.name) if link.is_used]
            stopped = {
                page.id
                for page in pages.with_ids(db, [link.page_id for link in links])
                if page.state is not State.ACTIVE
            }
            holds = [self._holds.on(db, link.request.url) for link in links if link.is_start]
        if holds and all(holds):
            self.retry_at = min(hold.until for hold in holds if hold)
            return
        usual = before.expectation.callbacks if before else {}
        sample = RequestSample(
            wrapper.scraper.requests,
            earlier={link.request.url for link in links},
            usual_fields={name: _always_there(items) for name, items in usual.items() if items.presence.run > 0},
            paused={
                link.request.url
                for link in links
                if link.page_id in stopped and not all(other.page_id in stopped for other in links)
            },
        )

        def run() -> Result:
            return self._run_live(replace(new_recording(wrapper.scraper, home.clock.now()), url=url), sample)

        self._record(part, self._checker.check(run, before))

    def _run_live(self, recording: Recording, sample: RequestSample) -> Result:
        return self._kind.run(LiveAnswers(self._wrapper.scraper, recording, self._fetcher, sample, self._holds))

    def _is_broken_as_before(self, part: str, before: ScraperState | None) -> bool:
        """Try an edited source on the recording of the break first, so that a save does not cost the site a crawl."""
        if before is None or before.fault:
            return False
        if not BreakReplay(self._home, self._wrapper, self._kind, before).fails_as_before():
            return False
        with self._home.store.write() as db:
            row = scrapers.lock(db, self._wrapper.name)
            if row and scraper_states.of_part(db, row.name, part) == before:
                summary = replace(before.summary, source_digest=self._checker.version)
                scraper_states.save(db, row.name, part, replace(before, summary=summary))
                scrapers.save_scraper(db, replace(row, unsettled=row.unsettled + 1))
        return True

    def _is_behind(self, part: str, reason: Reason) -> bool:
        return reason.calls_for_a_run(self._state(part), self._kind.version)

    def _state(self, part: str) -> ScraperState | None:
        with self._home.store.read() as db:
            return scraper_states.of_part(db, self._wrapper.name, part)

    def _record(self, part: str, check: Check) -> None:
        if check.is_new_break and self._kind.is_edited():
            raise SourceChangedError
        self._hangs = self._hangs + 1 if check.state.has_hung else 0
        with self._home.store.write() as db:
            self.captured += record_checks(db, self._home, self._wrapper, {part: check})
        if check.is_new_break and self._wrapper.has_schedule:
            self._call_kin()
        if check.state.fault and not self._wrapper.has_schedule:
            self.retry_at = self._home.clock.now() + AFTER_A_FAULT

    def _call_kin(self) -> None:
        """Have the scrapers that share its code, and are due, run next, so that one line makes one alert."""
        home, wrapper = self._home, self._wrapper
        kin = [
            other for other in wrappers_of(home.store, wrapper.project) if set(other.row.files) & set(wrapper.row.files)
        ]
        with home.store.write() as db:
            times = RunTimes(db, home)
            due = [
                other.name
                for other in kin
                if other.name != wrapper.name and other.may_run and not other.row.retry_at and times.is_due(other)
            ]
            scrapers.call_to_run(db, due, home.clock.now())

    def _clear(self, capture_ids: list[int]) -> None:
        if capture_ids:
            with self._home.store.write() as db:
                scraper_pages.clear_backlog(db, self._wrapper.name, capture_ids)


def _plan_next(
    home: Home, wrapper: Wrapper, ran_at: datetime | None, retry_at: datetime | None, page_ids: set[int]
) -> None:
    """Note when it ran, and when it is to run again. It does so once more to confirm an outage or a change."""
    if not (wrapper.has_schedule or retry_at or wrapper.row.retry_at):
        return
    with home.store.write() as db:
        if (row := scrapers.lock(db, wrapper.name)) is None:
            return
        times = [retry_at, None if ran_at else row.retry_at]
        if wrapper.has_schedule:
            states = scraper_states.of_scraper(db, row.name).values()
            raised = [incidents.with_id(db, state.outage_id or 0) for state in states]
            raised += [incident for page_id in page_ids for incident in incidents.ongoing(db, page_id).values()]
            pending = (incident for incident in raised if incident and incident.state is incidents.State.PENDING)
            times += [confirmable_at(home.settings.alerts, incident.noticed_at) for incident in pending]
        later = (time for time in times if time and time > home.clock.now())
        planned = replace(row, ran_at=ran_at or row.ran_at, retry_at=min(later, default=None))
        if planned != row:
            scrapers.save_scraper(db, planned)


def _always_there(usual: ItemExpectation) -> list[str]:
    return [
        name for name, field in usual.fields.items() if not field.parent and field.fill.filled == field.fill.rows > 0
    ]
