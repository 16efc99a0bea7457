"""Watches the made-up sites through the real pipeline, on a clock that skips from one check to the next."""

import logging
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from monitor.base.clock import Clock, SimulatedClock
from monitor.config.settings import AlertSettings, WebhookSettings
from monitor.daemon.main_loop import Daemon
from monitor.demo.demo_home import API_WRAPPER_FILE, SCRAPER_FILE, SOURCE_FILE, WRAPPER_FILE, prepare_home
from monitor.demo.site_server import serving
from monitor.demo.sites import SITES
from monitor.demo.webhook_receiver import receiving
from monitor.home import Home
from monitor.pages.watchlist import add_page, draft_page, save_page
from monitor.pipeline.wrapper_work import read_backlog, search_for_patches
from monitor.reporting.report_builder import WEEK, make_report
from monitor.wrappers.kinds.sources import Sources
from monitor.wrappers.registration import register_project
from reports.messages.alert_text import Text
from snapshots.tables import pages
from snapshots.tables.pages import State

DAYS = 150
_CHECK_HOUR = 3  # As in the demo's settings.
_REPORT_DELAY = timedelta(hours=1)


@dataclass(frozen=True)
class DemoResult:
    home: Path
    report: Path
    alerts: list[Text]


def run_demo(folder: Path, advance: Callable[[], None]) -> DemoResult:
    """`advance` is called after each simulated day."""
    path = prepare_home(folder.expanduser().absolute())
    last_check = _last_check()
    clock = SimulatedClock(last_check - timedelta(days=DAYS - 1))
    with Home(path, clock) as home:
        try:
            alerts = _watch(home, clock, advance)
            clock.moment = last_check + _REPORT_DELAY
            return DemoResult(path, make_report(home, clock.now() - WEEK, clock.now()), alerts)
        finally:
            _pause_all(home)


def _last_check() -> datetime:
    """The latest that leaves nothing in the home dated in the future."""
    latest = Clock().now() - _REPORT_DELAY - timedelta(hours=_CHECK_HOUR)
    return latest.replace(hour=_CHECK_HOUR, minute=0, second=0, microsecond=0)


def _watch(home: Home, clock: SimulatedClock, advance: Callable[[], None]) -> list[Text]:
    start = clock.now()
    alerts: list[Text] = []
    with ExitStack() as stack:
        # The daemon's warnings of made-up outages would read as the demo going wrong.
        log = logging.getLogger(Daemon.__module__)
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.ERROR)
        for site in SITES:
            url = stack.enter_context(serving(site, lambda: (clock.now() - start).days))
            add_page(
                home.store,
                home.clock,
                replace(draft_page(url), name=site.name, site=site.host, rank=site.rank, tags=site.tags),
            )
        for name in (WRAPPER_FILE, API_WRAPPER_FILE):
            register_project(home, home.path / name)
        code = {"call": "cookware:parse", "source": str((home.path / SOURCE_FILE).parent), "python": sys.executable}
        register_project(home, home.path / SCRAPER_FILE, code | {"pages": ["shop"]})
        # Not written to the file, where it would be a dead channel once the demo is over.
        inbox = WebhookSettings(url=stack.enter_context(receiving(alerts)), secret="demo")
        home.settings = home.settings.model_copy(update={"alerts": AlertSettings(webhooks=(inbox,))})
        daemon, sources = Daemon(home), Sources()
        for day in range(DAYS):
            clock.moment = start + timedelta(days=day)
            daemon.check_due_pages()
            clock.sleep(home.settings.alerts.confirm_after)
            daemon.check_due_pages()
            read_backlog(home, sources)
            search_for_patches(home, sources)
            daemon.deliver_alerts()
            daemon.fetch_stylesheets()
            advance()
    return alerts


def _pause_all(home: Home) -> None:
    """Their servers are gone, and another program may get the ports."""
    with home.store.read() as db:
        watched = pages.listed(db)
    for page in watched:
        save_page(home.store, replace(page, state=State.PAUSED))
