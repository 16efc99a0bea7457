"""One scraper's turn: the runs that it owes, each recorded as it ends, and then the analysis of what they captured."""

import zlib
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime, timedelta
from enum import Enum, auto
from functools import partial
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
from monitor.pipeline.change_notes import note_scrapers_on_change
from monitor.pipeline.host_holds import HostHolds
from monitor.pipeline.outcomes import Outcome, outcome_of
from monitor.scrapers.live_answers import LiveAnswers, new_recording
from monitor.scrapers.request_sample import RequestSample
from monitor.scrapers.run_log import Result
from monitor.scrapers.runner_pool import run_scraper
from monitor.scrapers.source_folder import Source, look_at
from monitor.wrappers.projects import RegisteredScraper, scrapers_of
from monitor.wrappers.pushed_runs import PushedAnswers, pushed_replay, pushed_request
from monitor.wrappers.run_pages import RunPages
from monitor.wrappers.run_records import AFTER_A_FAULT, record_check
from monitor.wrappers.run_times import RunTimes
from monitor.wrappers.scraper_checks import Checker, ScraperCheck
from monitor.wrappers.scraper_readers import WHOLE_RUN
from monitor.wrappers.scraper_status import ScraperStatus
from monitor.wrappers.stored_runs import readable_captures, recording_of_capture, stored_recording
from snapshots.tables import incidents, pages, scraper_pages, scraper_states, scrapers, series
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page, State
from snapshots.tables.scrapers import Takes

_LOCKS = 64
_START_PAGES_AWAITED = 10
_HANGS_BEFORE_A_REST = 2
_REST = timedelta(hours=1)


class Reason(Enum):
    """Why a scraper has its turn. Captures that wait for it are read whatever the reason."""

    CAPTURES = auto()
    SCHEDULE = auto()  # Or `check`.
    EDIT = auto()  # Its source has changed while it was broken or could not be run.
    USER = auto()  # It is to be brought up to date with its source.


class SourceChangedError(Exception):
    """A run broke while its source was being deployed. It is not recorded, and is to be made again."""


def scraper_lock(home: Home, found: RegisteredScraper, *, wait: bool) -> AbstractContextManager[bool]:
    """In a cluster the scrapers of one server share a lock, as each machine keeps its own pace."""
    with home.store.read() as db:
        links = scraper_pages.of_scraper(db, found.name) if home.machine else []
    key = next((server_of(link.request.url) for link in links if link.is_start), found.name)
    return home.lock(lock_name("run", key), wait=wait)


def lock_name(work: str, key: str) -> str:
    """Thousands of scrapers share a few dozen locks, as each is a file."""
    return f"locks/{work}-{zlib.crc32(key.encode(errors='replace')) % _LOCKS}"


def take_turn(home: Home, status: ScraperStatus, source: Source, reason: Reason) -> list[Outcome]:
    """Return what came of the pages that it fetched. The caller holds its lock."""
    return _Turn(home, status, source).take(reason) if status.found.may_run else []


class _Turn:
    def __init__(self, home: Home, status: ScraperStatus, source: Source) -> None:
        self._home, self._status, self._found, self._source = home, status, status.found, source
        self._checker, self._holds = Checker(home, status.found, source), HostHolds(home)
        self._fetcher = fetcher_of(home)
        self._captured: list[Capture] = []
        self._hangs = 0
        self._retry_at: datetime | None = None

    def take(self, reason: Reason) -> list[Outcome]:
        home, found, began = self._home, self._found, self._home.clock.now()
        with home.store.read() as db:
            backlog = scraper_pages.backlog_of(db, found.name)
        is_whole = reason is Reason.SCHEDULE and found.has_schedule
        if found.row.takes is Takes.PAGE:
            self._read_pages(backlog, reason)
        elif found.is_pushed:
            self._read_pushes(backlog, reason)
        elif found.row.takes is not Takes.UNKNOWN:
            self._clear(backlog)
            is_whole = self._crawl_parts(reason) or is_whole
        outcomes = [outcome_of(home, capture.page_id, capture.id) for capture in self._captured]
        for page_id in {capture.page_id for capture in self._captured}:
            note_scrapers_on_change(home, page_id)
        self._plan_next(began if is_whole else None)
        return list(filter(None, outcomes))

    def _read_pages(self, backlog: list[int], reason: Reason) -> None:
        home, status = self._home, self._status
        is_resting = self._found.row.retry_at and self._found.row.retry_at > home.clock.now()
        if reason is Reason.CAPTURES and is_resting and any(state.has_hung for state in status.states.values()):
            return
        waiting = list(filter(None, (capture_with_id(home.store, capture_id) for capture_id in backlog)))
        for capture in waiting:
            if self._hangs >= _HANGS_BEFORE_A_REST:
                self._rest(waiting)
                return
            page = status.parts.get(str(capture.page_id))
            is_read = not isinstance(page, Page) or self._read_page(page, capture)
            # The latest waits until the scraper can be started again, as after a deploy.
            if is_read or any(later.page_id == capture.page_id and later.id > capture.id for later in waiting):
                self._clear([capture.id])
            note_scrapers_on_change(home, capture.page_id)
        read = {capture.page_id for capture in waiting}
        for part, page in (status.active or status.parts).items():
            if isinstance(page, Page) and page.id not in read and self._is_behind(part, reason):
                for capture in readable_captures(home, page, 1):
                    self._read_page(page, capture, may_break=part not in status.outdated)

    def _rest(self, waiting: list[Capture]) -> None:
        """Leave a scraper that keeps passing its limits alone for a time. Each page's latest capture waits for it."""
        latest = {capture.page_id: capture.id for capture in waiting}
        self._clear([capture.id for capture in waiting if capture.id not in latest.values()])
        self._retry_at = self._home.clock.now() + _REST

    def _read_page(self, page: Page, capture: Capture, *, may_break: bool = True) -> bool:
        """Return False if the scraper could not be started."""
        part, checker = str(page.id), self._checker
        if (recording := recording_of_capture(self._home, self._found.scraper, page, capture)) is None:
            return True
        run, before = partial(self._run_live, recording, RequestSample(0)), self._state(part)
        if before and before.run_id:
            check = checker.check(run, before, doubt=self._doubt_about(capture))
        else:
            check = replace(checker.first_check(run, page, capture), before=before)
        # A scraper that was mended for the new layout need not read a capture of the old one.
        if may_break or not check.state.problems:
            self._record(part, check)
        return not check.state.fault

    def _doubt_about(self, capture: Capture) -> str | None:
        """Return why a page that used to have a structure has none."""
        with self._home.store.read() as db:
            row, good = series.row_of(db, capture.id), series.good_ids(db, capture.page_id, 1)
        is_unmeasured = row and good and good != [capture.id] and row["structure_nodes"] is None
        return f"a page that may be an error: {row['reason'].partition(': ')[2]}" if row and is_unmeasured else None

    def _read_pushes(self, backlog: list[int], reason: Reason) -> None:
        if backlog or self._is_behind(WHOLE_RUN, reason) or (reason is Reason.USER and not self._state(WHOLE_RUN)):
            replay, starts = pushed_replay(self._home, self._found, backlog), list[ScraperRequest]()

            def run() -> Result:
                result = run_scraper(
                    self._found.scraper, self._source, answers := PushedAnswers(replay), self._home.clock
                )
                starts[:] = [
                    ScraperRequest(pushed_request(one)[1], callback=one.callback)
                    for one in answers.starts
                    if one.method == "GET"
                ]
                return result

            check = self._checker.check(run, self._state(WHOLE_RUN))
            if check.result.output.is_uncaptured:  # None of its start pages has been pushed.
                with self._home.store.write() as db:
                    RunPages(db, self._home, self._found, replay.recording).await_pushes(starts[:_START_PAGES_AWAITED])
            else:
                self._record(WHOLE_RUN, check)
            if check.result.output.is_uncaptured or not check.state.fault:
                self._clear(backlog)
            for page_id in {capture.page_id for key in backlog if (capture := capture_with_id(self._home.store, key))}:
                note_scrapers_on_change(self._home, page_id)

    def _crawl_parts(self, reason: Reason) -> bool:
        """Return True if all its parts were run."""
        with self._home.store.read() as db:
            if self._found.name in scraper_pages.paused_scrapers(db) and reason not in (Reason.USER, Reason.EDIT):
                return False
        parts = self._status.active
        due = [part for part in parts if reason is Reason.SCHEDULE or self._is_behind(part, reason)]
        for part in takewhile(lambda _: self._hangs < _HANGS_BEFORE_A_REST, due):
            given, before = parts[part], self._state(part)
            if reason is Reason.SCHEDULE or not self._is_broken_as_before(part, before):
                self._crawl(part, given.url if isinstance(given, Page) else given, before)
        return bool(due) and not self._status.stored

    def _crawl(self, part: str, url: str | None, before: ScraperState | None) -> None:
        home, found = self._home, self._found
        with home.store.read() as db:
            links = [link for link in scraper_pages.of_scraper(db, found.name) if link.is_used]
            stopped = {
                page.id
                for page in pages.with_ids(db, [link.page_id for link in links])
                if page.state is not State.ACTIVE
            }
            holds = [self._holds.on(db, link.request.url) for link in links if link.is_start]
        if holds and all(holds):
            self._retry_at = min(hold.until for hold in holds if hold)
            return
        usual = before.expectation.callbacks if before else {}
        sample = RequestSample(
            found.scraper.requests,
            earlier={link.request.url for link in links},
            usual_fields={name: _always_there(items) for name, items in usual.items() if items.presence.run > 0},
            paused={
                link.request.url
                for link in links
                if link.page_id in stopped and not all(one.page_id in stopped for one in links)
            },
        )

        def run() -> Result:
            return self._run_live(replace(new_recording(found.scraper, home.clock.now()), url=url), sample)

        self._record(part, self._checker.check(run, before))

    def _run_live(self, recording: Recording, sample: RequestSample) -> Result:
        answers = LiveAnswers(self._found.scraper, recording, self._fetcher, sample, self._holds)
        return run_scraper(self._found.scraper, self._source, answers, self._home.clock)

    def _is_broken_as_before(self, part: str, before: ScraperState | None) -> bool:
        """Try an edited source on the recording of the break first, so that a save does not cost the site a crawl."""
        recording = stored_recording(self._home, before.broken_run_id) if before and not before.fault else None
        if before is None or recording is None or not recording.answers:
            return False
        verdict = self._checker.judge(before.expectation, self._checker.replay(recording).output)
        if [problem.text for problem in verdict.problems] != [problem.text for problem in before.problems]:
            return False
        with self._home.store.write() as db:
            if (row := scrapers.lock(db, self._found.name)) and scraper_states.of_scraper(db, row.name).get(
                part
            ) == before:
                summary = replace(before.summary, source_digest=self._checker.version)
                scraper_states.save(db, row.name, part, replace(before, summary=summary))
                scrapers.save_scraper(db, replace(row, unsettled=row.unsettled + 1))
        return True

    def _is_behind(self, part: str, reason: Reason) -> bool:
        """A part that works waits for its next run: the source may have been changed for a layout not yet seen."""
        state = self._state(part)
        if state is None:
            return reason is Reason.USER or (reason is Reason.SCHEDULE and self._found.row.takes is Takes.PAGE)
        is_edited = state.summary.source_digest != self._checker.version
        if reason is Reason.USER:
            return is_edited or bool(state.fault)
        return (is_edited and (state.is_broken or bool(state.fault))) or (
            reason is Reason.SCHEDULE and bool(state.fault)
        )

    def _state(self, part: str) -> ScraperState | None:
        with self._home.store.read() as db:
            return scraper_states.of_scraper(db, self._found.name).get(part)

    def _record(self, part: str, check: ScraperCheck) -> None:
        is_new_break = bool(check.state.problems) and not (check.before and check.before.is_broken)
        if is_new_break and look_at(self._found.scraper).digest != self._source.digest:
            raise SourceChangedError
        self._hangs = self._hangs + 1 if check.state.has_hung else 0
        with self._home.store.write() as db:
            self._captured += record_check(db, self._home, self._found, part, check)
        if is_new_break and self._found.has_schedule:
            self._call_kin()
        if check.state.fault and not self._found.has_schedule:
            self._retry_at = self._home.clock.now() + AFTER_A_FAULT

    def _call_kin(self) -> None:
        """Have the scrapers that share its code, and are due, run next, so that one line makes one alert."""
        home, found = self._home, self._found
        kin = [other for other in scrapers_of(home.store, found.project) if set(other.row.files) & set(found.row.files)]
        with home.store.write() as db:
            times = RunTimes(db, home)
            due = [
                other.name
                for other in kin
                if other.name != found.name and other.may_run and not other.row.retry_at and times.is_due(other)
            ]
            scrapers.call_to_run(db, due, home.clock.now())

    def _clear(self, capture_ids: list[int]) -> None:
        if capture_ids:
            with self._home.store.write() as db:
                scraper_pages.clear_backlog(db, self._found.name, capture_ids)

    def _plan_next(self, ran_at: datetime | None) -> None:
        """An outage or a change that is pending has the scraper run once more, to confirm it."""
        home, name = self._home, self._found.name
        with home.store.write() as db:
            if (row := scrapers.lock(db, name)) is None:
                return
            outages = (
                incidents.with_id(db, state.outage_id or 0) for state in scraper_states.of_scraper(db, name).values()
            )
            changes = (
                one
                for page_id in {capture.page_id for capture in self._captured}
                for one in incidents.ongoing(db, page_id).values()
            )
            pending = [
                one
                for one in (*outages, *changes)
                if one and one.state is incidents.State.PENDING and self._found.has_schedule
            ]
            times = [confirmable_at(home.settings.alerts, one.noticed_at) for one in pending]
            times = [
                time
                for time in (*times, self._retry_at, None if ran_at else row.retry_at)
                if time and time > home.clock.now()
            ]
            planned = replace(row, ran_at=ran_at or row.ran_at, retry_at=min(times, default=None))
            if planned != row:
                scrapers.save_scraper(db, planned)


def _always_there(usual: ItemExpectation) -> list[str]:
    return [
        name for name, field in usual.fields.items() if not field.parent and field.fill.filled == field.fill.rows > 0
    ]
