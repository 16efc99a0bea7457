"""Checks that are asked for over the web. They run beside the requests, so that a site that hangs holds up none."""

import threading
from collections import defaultdict
from concurrent.futures import Future, wait
from dataclasses import dataclass
from datetime import datetime

from analysis.base.errors import InputError
from monitor.alerts.delivery import deliver
from monitor.alerts.sender import in_background
from monitor.base.urls import server_of
from monitor.fetch.fetcher import fetcher_of
from monitor.health.store_alarm import StoreAlarm
from monitor.health.vital_signs import is_daemon_running
from monitor.home import Home
from monitor.pipeline.manual_checks import check_now
from monitor.pipeline.outcomes import Outcome
from monitor.pipeline.stylesheet_fetches import fetch_stylesheets
from monitor.pipeline.wrapper_work import search_for_patches
from monitor.wrappers.kinds.sources import Sources
from snapshots.tables.pages import Page

_MOST_KEPT = 1_000


@dataclass(frozen=True)
class QueuedCheck:
    page: Page  # As it was then.
    asked_at: datetime
    result: Future[Outcome]  # It has a capture.


class CheckQueue:
    """One fetcher for all, so that repeated clicks keep the pause between fetches."""

    def __init__(self, home: Home) -> None:
        self._home, self._guard = home, threading.Lock()
        self._fetcher = fetcher_of(home)
        self._alarm = StoreAlarm(home.path, home.clock)
        self._checks: dict[int, QueuedCheck] = {}
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def add(self, page: Page) -> QueuedCheck:
        """Begin a check. A page whose check is under way gets a second one only if it has been edited since."""
        with self._guard:
            known = self._checks.get(page.id)
            if known and not known.result.done() and (known.page.url, known.page.options) == (page.url, page.options):
                return known
            if len(self._checks) >= _MOST_KEPT:
                self._checks = {key: one for key, one in self._checks.items() if not one.result.done()}
            if len(self._checks) >= _MOST_KEPT:
                raise InputError(f"{_MOST_KEPT:,} checks are waiting already. Try again when they are done.")
            turn = self._turns[server_of(page.url)]
            earlier = [known.result] if known else []
            result = in_background(lambda: self._check(page, turn, earlier))
            self._checks[page.id] = QueuedCheck(page, self._home.clock.now(), result)
            return self._checks[page.id]

    def of(self, page: Page) -> QueuedCheck | None:
        return self._checks.get(page.id)

    def forget(self, page: Page) -> None:
        """Its result has been shown."""
        with self._guard:
            if (known := self._checks.get(page.id)) and known.result.done():
                del self._checks[page.id]

    def _check(self, page: Page, turn: threading.Lock, earlier: list[Future[Outcome]]) -> Outcome:
        wait(earlier)  # Or its result could come last, and stand for the page as it now is.
        with turn, self._alarm.armed(self._home):
            self._fetcher.begin_round(self._home.settings.fetch)
            outcomes = list(check_now(self._home, self._fetcher, self._alarm, [page]))
            if not is_daemon_running(self._home):
                search_for_patches(self._home, Sources())
                list(deliver(self._home, everything=True))
                in_background(lambda: fetch_stylesheets(self._home, self._fetcher))
        if not outcomes and page.options.pushed:
            raise InputError(f"{page.name} is never fetched, and has no capture yet. Push one.")
        if not outcomes and page.options.scraped:
            raise InputError(f"{page.name} is fetched by its scraper, whose run did not ask for it.")
        if not outcomes:
            raise InputError(f"{page.name} was deleted while it was checked.")
        if outcomes[0].capture_id is None:
            raise InputError(f"{page.name} was {outcomes[0].reason}.")
        return outcomes[0]
