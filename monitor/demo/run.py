"""Watches the made-up sites through the real pipeline, on a clock that skips from one check to the next."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from monitor.clock import Clock, SimulatedClock
from monitor.daemon import Daemon
from monitor.demo.place import prepare_home
from monitor.demo.server import serving
from monitor.demo.sites import SITES
from monitor.home import Home
from monitor.reporting import WEEK, make_report
from monitor.watchlist import add_page, draft_page, save_page
from snapshots import pages
from snapshots.pages import State

DAYS = 150
_CHECK_HOUR = 3  # As in the demo's settings.
_REPORT_DELAY = timedelta(hours=1)


@dataclass(frozen=True)
class DemoResult:
    home: Path
    report: Path


def run_demo(folder: Path, advance: Callable[[], None]) -> DemoResult:
    """`advance` is called after each simulated day."""
    path = prepare_home(folder.expanduser().absolute())
    last_check = _last_check()
    clock = SimulatedClock(last_check - timedelta(days=DAYS - 1))
    with Home(path, clock) as home:
        try:
            _watch(home, clock, advance)
            clock.moment = last_check + _REPORT_DELAY
            return DemoResult(path, make_report(home, clock.now() - WEEK, clock.now()))
        finally:
            _pause_all(home)


def _last_check() -> datetime:
    """The latest that leaves nothing in the home dated in the future."""
    latest = Clock().now() - _REPORT_DELAY - timedelta(hours=_CHECK_HOUR)
    return latest.replace(hour=_CHECK_HOUR, minute=0, second=0, microsecond=0)


def _watch(home: Home, clock: SimulatedClock, advance: Callable[[], None]) -> None:
    start = clock.now()
    with ExitStack() as stack:
        # The daemon's warnings of made-up outages would read as the demo going wrong.
        log = logging.getLogger(Daemon.__module__)
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.ERROR)
        for site in SITES:
            url = stack.enter_context(serving(site, lambda: (clock.now() - start).days))
            add_page(home, replace(draft_page(url), name=site.name, site=site.host, rank=site.rank, tags=site.tags))
        daemon = Daemon(home)
        for day in range(DAYS):
            clock.moment = start + timedelta(days=day)
            daemon.check_due_pages()
            advance()


def _pause_all(home: Home) -> None:
    """Their servers are gone, and another program may get the ports."""
    with home.store.read() as db:
        watched = pages.listed(db)
    for page in watched:
        save_page(home, replace(page, state=State.PAUSED))
