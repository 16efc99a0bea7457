"""The turn of a wrapper that is given pages: it reads the captures that wait, and commits them in batches."""

import time
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property, partial

from analysis.items.recording import Recording
from analysis.items.scraper_state import ScraperState
from monitor.fetch.fetcher import fetcher_of
from monitor.home import Home
from monitor.pipeline.change_notes import note_wrappers_on_changes
from monitor.pipeline.host_holds import HostHolds
from monitor.pipeline.turn_reasons import HANGS_BEFORE_A_REST, Reason, SourceChangedError
from monitor.scrapers.live_answers import LiveAnswers
from monitor.scrapers.request_sample import RequestSample
from monitor.scrapers.run_log import Result
from monitor.wrappers.checks import Check, Checker
from monitor.wrappers.incidents import follow_break
from monitor.wrappers.kinds.interface import Kind
from monitor.wrappers.readers import given_pages
from monitor.wrappers.registry import Wrapper
from monitor.wrappers.run_records import AFTER_A_FAULT, record_checks
from monitor.wrappers.status import is_outdated
from monitor.wrappers.stored_runs import readable_captures, recording_of_capture
from snapshots.tables import captures, pages, scraper_pages, scraper_states, scrapers
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page, State

_REST = timedelta(hours=1)
_CHECKS_PER_COMMIT = 32
_SECONDS_PER_COMMIT = 1


class GivenPages:
    def __init__(self, home: Home, wrapper: Wrapper, kind: Kind) -> None:
        self._home, self._wrapper, self._kind = home, wrapper, kind
        self._checker = Checker(home, wrapper, kind)
        self._checks: dict[str, Check] = {}  # By part. These and the next are yet to be committed.
        self._done: list[Capture] = []
        self._commit_at = 0.0
        self._hangs = 0
        self._has_met_a_break = False
        self.captured: list[Capture] = []  # What its runs fetched for themselves.
        self.retry_at: datetime | None = None

    def read(self, reason: Reason) -> None:
        """Read the captures that wait, and then the latest of each page for which that reason calls."""
        home, row = self._home, self._wrapper.row
        with home.store.read() as db:
            backlog = (captures.with_id(db, capture_id) for capture_id in scraper_pages.backlog_of(db, row.name))
            waiting, troubled = list(filter(None, backlog)), scraper_states.troubled_parts(db, row.name)
        is_resting = row.retry_at and row.retry_at > home.clock.now()
        if reason is Reason.CAPTURES and is_resting and any(state.has_hung for state in troubled.values()):
            return
        self._commit_at = time.monotonic() + _SECONDS_PER_COMMIT
        if self._read_waiting(waiting):
            self._catch_up(reason, troubled, {capture.page_id for capture in waiting})
        self._finish()

    def _read_waiting(self, waiting: list[Capture]) -> bool:
        """Return False if the wrapper keeps passing its limits, and is left alone for a time."""
        latest, settings = {capture.page_id: capture.id for capture in waiting}, self._wrapper.project.settings
        for number, capture in enumerate(waiting):
            if self._hangs >= HANGS_BEFORE_A_REST:
                self._done += [later for later in waiting[number:] if latest[later.page_id] != later.id]
                self.retry_at = self._home.clock.now() + _REST
                return False
            if str(capture.page_id) in self._checks:
                self._commit()
            with self._home.store.read() as db:
                page = pages.with_id(db, capture.page_id)
                before = scraper_states.of_part(db, self._wrapper.name, str(capture.page_id))
            is_given = page and page.state is not State.REMOVED and settings.attaches_to(page.name, page.url, page.tags)
            is_read = not (page and is_given) or self._read_page(page, capture, before)
            # The latest waits until the scraper can be started again, as after a deploy.
            if is_read or latest[capture.page_id] != capture.id:
                self._done.append(capture)
            self._commit_if_due()
        return True

    def _catch_up(self, reason: Reason, troubled: dict[str, ScraperState], read: set[int]) -> None:
        if not troubled and reason not in (Reason.USER, Reason.SCHEDULE):
            return
        given = given_pages(self._home.store, self._wrapper)
        with self._home.store.read() as db:
            known = scraper_states.parts_of(db, self._wrapper.name)
        broken_since = min((state.broken_since for state in troubled.values() if state.broken_since), default=None)
        for page in [page for page in given if page.state is State.ACTIVE] or given:
            part = str(page.id)
            if page.id in read or (part in known and part not in troubled and reason is not Reason.USER):
                continue
            with self._home.store.read() as db:
                before = scraper_states.of_part(db, self._wrapper.name, part)
            if reason.calls_for_a_run(before, self._kind.version) or (before is None and reason is Reason.SCHEDULE):
                for capture in readable_captures(self._home, page, 1):
                    self._read_page(page, capture, before, may_break=not (before and is_outdated(before, broken_since)))
                    self._commit_if_due()

    def _read_page(self, page: Page, capture: Capture, before: ScraperState | None, *, may_break: bool = True) -> bool:
        """Return False if the scraper could not be started."""
        self._home.clock.raise_if_stopping()
        check = before and self._checker.check_unchanged(capture, before)
        if not check:
            if (recording := recording_of_capture(self._home, self._wrapper.scraper, page, capture)) is None:
                return True
            run = partial(self._run, recording)
            if before and before.run_id:
                check = self._checker.check(run, before, (page, capture))
            else:
                check = replace(self._checker.first_check(run, page, capture), before=before)
        if check.is_new_break and self._kind.is_edited():
            self._finish()
            raise SourceChangedError
        # A scraper that was mended for the new layout need not read a capture of the old one.
        if may_break or not check.state.problems:
            self._checks[str(page.id)] = check
            self._hangs = self._hangs + 1 if check.state.has_hung else 0
        if check.state.fault:
            self.retry_at = self._home.clock.now() + AFTER_A_FAULT
        return not check.state.fault

    def _run(self, recording: Recording) -> Result:
        fetcher = fetcher_of(self._home)
        return self._kind.run(LiveAnswers(self._wrapper.scraper, recording, fetcher, RequestSample(0), self._holds))

    @cached_property
    def _holds(self) -> HostHolds:
        return HostHolds(self._home)

    def _commit_if_due(self) -> None:
        if max(len(self._done), len(self._checks)) >= _CHECKS_PER_COMMIT or time.monotonic() >= self._commit_at:
            self._commit()

    def _finish(self) -> None:
        """Commit what is left, and bring the wrapper's incident up to date with the whole turn."""
        is_followed = any(check.is_of_a_break for check in self._checks.values())
        self._commit(has_more=False)
        if self._has_met_a_break and not is_followed:
            with self._home.store.write() as db:
                if row := scrapers.lock(db, self._wrapper.name):
                    follow_break(db, self._home, replace(self._wrapper, row=row))

    def _commit(self, *, has_more: bool = True) -> None:
        checks, done = self._checks, self._done
        self._checks, self._done = {}, []
        self._has_met_a_break |= any(check.is_of_a_break for check in checks.values())
        if checks or done:
            with self._home.store.write() as db:
                self.captured += record_checks(db, self._home, self._wrapper, checks, has_more=has_more)
                scraper_pages.clear_backlog(db, self._wrapper.name, [capture.id for capture in done])
            note_wrappers_on_changes(self._home, {capture.page_id for capture in done})
        self._commit_at = time.monotonic() + _SECONDS_PER_COMMIT
