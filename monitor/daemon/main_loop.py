"""The daemon. APScheduler drives its jobs; what is due is kept in the store."""

import logging
import os
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import UTC, datetime, timedelta

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from analysis.base.errors import InputError
from analysis.base.plain_text import counted
from analysis.base.verdicts import Verdict
from monitor.alerts.channels import all_channels
from monitor.alerts.delivery import Courier
from monitor.daemon.jobs import Job
from monitor.daemon.overdue_watch import OverdueWatch
from monitor.daemon.store_watch import StoreWatch
from monitor.daemon.systemd import Watchdog, notify
from monitor.daemon.wrapper_jobs import WrapperJobs
from monitor.fetch.fetcher import fetcher_of
from monitor.health.disk_space import watch_space
from monitor.health.heartbeat import ping
from monitor.health.store_alarm import StoreAlarm, is_store_failure
from monitor.home import Home
from monitor.lists.list_watcher import ListWatch
from monitor.pages.clock_steps import follow_clock
from monitor.pages.due_times import follow_changed_schedules
from monitor.pipeline.host_holds import HostHolds
from monitor.pipeline.outcomes import Outcome, finish_backlog
from monitor.pipeline.page_sources import DuePages, PageSource
from monitor.pipeline.push_watch import analyse_pushes, watch_pushes
from monitor.pipeline.rounds import RoundWatch, end_round
from monitor.pipeline.scheduler import Scheduler
from monitor.pipeline.stylesheet_fetches import fetch_stylesheets
from monitor.pipeline.wrapper_work import watch_projects
from monitor.reporting.report_builder import report_if_due
from monitor.scrapers.sandbox.scratch_folders import remove_abandoned_folders
from monitor.search.indexer import index_pages, stale_parts

_TICK_SECONDS = 0.5
_LOOK_SECONDS = 30
_SCRAPERS_SECONDS = 10
_BACKLOG_SECONDS = 2
_INDEX_SECONDS = 300
_STEP_SECONDS = 2
_LONGEST_STOP_SECONDS = 10
_LOCK_TRIES = 5
# The round's job runs at every tick, and is over sooner than this when nothing is due.
_IDLE_ROUND = timedelta(seconds=1)
# Workers share this lock, and a daemon without the queue has it alone.
CHECKS_LOCK = "checks"

log = logging.getLogger(__name__)


class Daemon:
    shares_home = False

    def __init__(self, home: Home) -> None:
        self._home = home
        self._fetcher = fetcher_of(home)
        self._alarm = StoreAlarm(home.path, home.clock)
        self._holds, self._rounds, self._verdicts = HostHolds(home), RoundWatch(home), Counter[str]()
        self._round_ended = threading.Event()
        self._round = self._job("The round", self.check_due_pages)
        self._delivery = self._job("Delivery", lambda: self.deliver_alerts(wait=False))
        self._courier = Courier(home, self._delivery.advance)
        self._clock_watch = self._job("The watch on the clock", lambda: follow_clock(home), _LOOK_SECONDS)
        page_list = ListWatch(home, self._fetcher)
        self._listing: Job = self._job("The page list", lambda: page_list.look(self._listing.advance))
        self._indexing: Job = self._job("The index", self._index, _INDEX_SECONDS)
        self._scrapers = WrapperJobs(home, self._end_runs)
        self._styling: Job = self._job("Fetching stylesheets", self.fetch_stylesheets, _BACKLOG_SECONDS)
        self._overdue = OverdueWatch(home, self._round)
        pause = min(home.settings.operations.overdue_after / 4, _LOOK_SECONDS) or _LOOK_SECONDS
        # Each has a thread of its own, so that a stuck round holds up neither the alerts nor the watch on it.
        self.jobs = [
            self._listing,
            self._round,
            self._job("The watch for overdue pages", self.watch_overdue, pause),
            self._job("The watch on the disk", lambda: watch_space(home), _LOOK_SECONDS),
            self._job("The watch on the pushes", lambda: watch_pushes(home), _LOOK_SECONDS),
            self._clock_watch,
            self._job("The watch on the store", StoreWatch(home).look, pause),
            self._job("The backlog", self._analyse_pushes, _BACKLOG_SECONDS),
            self._job("The watch on the scrapers' source", self._scrapers.follow_sources, _SCRAPERS_SECONDS),
            self._job("Running scrapers", self._scrapers.hand_out),
            # It reads the state of each wrapper on each page, which takes seconds if those are thousands.
            self._job("The watch on the scrapers", lambda: watch_projects(home), _LOOK_SECONDS, rest_per_second=50),
            self._indexing,
            self._styling,
            self._job("The report", lambda: report_if_due(home)),
            self._delivery,
            self._job("The heartbeat", self.send_heartbeat),
        ]

    def check_due_pages(self) -> None:
        """For as long as any are due. Those that come due meanwhile join in."""
        self._follow_settings()
        self._check(DuePages(self._home))
        finish_backlog(self._home, self._round.advance)
        self._clear_alarm()

    def _check(self, source: PageSource) -> None:
        home, look_at = self._home, 0.0
        self._alarm.probe(home.store)
        self._look_at_round(set())
        scheduler = Scheduler(home, self._fetcher, source, self._holds, self._round.advance)
        for outcomes in scheduler.run():
            for outcome in outcomes:
                self._tell(outcome)
            if time.monotonic() >= look_at:
                began = time.monotonic()
                self._follow_settings()
                self._look_at_round(scheduler.analysing)
                look_at = began + max(_TICK_SECONDS, 20 * (time.monotonic() - began))
        self._look_at_round(set())

    def _follow_settings(self) -> None:
        self._home.reload_settings()
        follow_changed_schedules(self._home.store, self._home.settings.schedule)

    def _clear_alarm(self) -> None:
        # Only once all that failed has succeeded: a disk with a little room must not alert over and over.
        if not any(is_store_failure(job.failure) for job in self.jobs):
            self._alarm.clear(self._home)

    def _tell(self, outcome: Outcome) -> None:
        self._verdicts[outcome.verdict or "skipped"] += 1
        if outcome.verdict in (Verdict.MAJOR, Verdict.OUTAGE):
            fields = {"page": outcome.page.name, "verdict": outcome.verdict, "capture_id": outcome.capture_id}
            log.warning("%s: %s: %s", outcome.page.name, outcome.verdict, outcome.reason, extra={"fields": fields})

    def _look_at_round(self, analysing: set[int]) -> None:
        if self._rounds.has_ended(analysing):
            verdicts, self._verdicts = self._verdicts, Counter()
            tally = ", ".join(f"{number} {verdict}" for verdict, number in sorted(verdicts.items()))
            if verdicts:  # In a cluster, other workers may have made all the checks.
                log.info(
                    "Checked %s: %s.",
                    counted(verdicts.total(), "page"),
                    tally,
                    extra={"fields": {"verdicts": verdicts}},
                )
                self._round_ended.set()

    def _analyse_pushes(self) -> None:
        """While the checks never pause. Otherwise they end with this."""
        if self._round.running_since:
            analyse_pushes(self._home)

    def _end_runs(self, number: int) -> None:
        """A home may have only spiders, and then no page is ever due."""
        log.info("Ran %s.", counted(number, "scraper"))
        if not self._rounds.is_under_way:
            end_round(self._home)
            self._round_ended.set()

    def fetch_stylesheets(self) -> None:
        fetch_stylesheets(self._home, self._fetcher, self._styling.advance)

    def _index(self) -> None:
        with self._home.lock("indexing") as held:  # Of many machines, one is enough.
            if held:
                index_between_rounds(self._home, self._round, self._indexing.advance)

    def deliver_alerts(self, *, wait: bool = True) -> None:
        for attempt in self._courier.deliver(wait=wait):
            fields = {"channel": attempt.channel.label, "sent": not attempt.error}
            log.log(logging.WARNING if attempt.error else logging.INFO, "%s", attempt, extra={"fields": fields})

    def watch_overdue(self) -> None:
        self._overdue.look(excused=self._alarm.since is not None)

    def send_heartbeat(self) -> None:
        if self._round_ended.is_set():
            self._round_ended.clear()
            if failure := ping(self._home.settings):
                log.warning("%s", failure)

    def run(self, beside: AbstractContextManager[None] | None = None) -> None:
        """Until SIGTERM or SIGINT. `beside` is entered once this is the home's only daemon."""
        home = self._home
        with self._alone(), ExitStack() as stack:
            last_resort = threading.Timer(_LONGEST_STOP_SECONDS, _leave)
            stack.callback(last_resort.cancel)
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, lambda *_: home.clock.stopping.set())
            log.info("Watching from %s; checks follow the schedule %r.", home.path, home.settings.schedule.check)
            if not all_channels(home.settings.alerts):
                log.warning("alerts.urls is empty, so incidents show only in `domdrift incidents` and the report.")
            remove_abandoned_folders()
            if beside:
                stack.enter_context(beside)
            scheduler, watchdog = self._scheduler(), Watchdog(home, self.jobs)
            scheduler.start()
            notify("READY=1")
            offset = time.time() - time.monotonic()
            while not home.clock.stopping.is_set():
                watchdog.feed()
                time.sleep(_TICK_SECONDS / 2)  # Not the event's wait: a signal handler could deadlock on its lock.
                offset, before = time.time() - time.monotonic(), offset
                if abs(offset - before) > _STEP_SECONDS:
                    self._follow_step(scheduler, offset - before)
            notify("STOPPING=1")
            last_resort.start()
            scheduler.shutdown()
            log.info("Stopped.")

    def _follow_step(self, scheduler: BackgroundScheduler, seconds: float) -> None:
        """APScheduler would sleep until the time that it had in mind."""
        log.warning("The clock was set %s by %.0f s.", "forward" if seconds > 0 else "back", abs(seconds))
        for job in self.jobs:
            job.advance()
        for tick in scheduler.get_jobs():
            tick.modify(next_run_time=datetime.now(UTC))

    @contextmanager
    def _alone(self) -> Iterator[None]:
        for _ in range(_LOCK_TRIES):  # `status` holds the lock for an instant, to see whether we do.
            with self._home.lock("daemon", shared=self.shares_home) as held:
                if held:
                    yield
                    return
            time.sleep(_TICK_SECONDS / _LOCK_TRIES)
        raise InputError(f"A daemon is already running on {self._home.path}. Stop it first, or use another --home.")

    def _job(self, name: str, work: Callable[[], object], pause: float = 0, rest_per_second: float = 0) -> Job:
        def armed() -> None:
            with self._alarm.armed(self._home):
                work()

        return Job(self._home.clock, name, armed, pause=pause, rest_per_second=rest_per_second)

    def _scheduler(self) -> BackgroundScheduler:
        # It warns of each tick that finds the round before still running, which is normal here.
        logging.getLogger("apscheduler").setLevel(logging.ERROR)
        defaults, threads = {"misfire_grace_time": None, "coalesce": True}, ThreadPoolExecutor(len(self.jobs))
        scheduler = BackgroundScheduler(timezone=UTC, job_defaults=defaults, executors={"default": threads})
        for job in self.jobs:
            scheduler.add_job(job.run, "interval", seconds=_TICK_SECONDS, next_run_time=datetime.now(UTC))
        return scheduler


def _leave() -> None:
    """Nothing can end a job that waits for a frozen server. What is stored is as safe as after a crash."""
    log.warning("Stopped, without waiting for a job that is stuck.")
    os._exit(0)


def index_between_rounds(home: Home, rounds: Job, advance: Callable[[int], None]) -> None:
    """It gives way to a round, with which it shares the worker, and goes on at a later turn."""

    def in_round() -> bool:
        since = rounds.running_since
        return since is not None and home.clock.now() - since > _IDLE_ROUND

    parts = stale_parts(home)
    while not in_round() and (stale := next(parts, None)) is not None:
        home.clock.raise_if_stopping()
        index_pages(home, stale, advance, in_round)
        advance(0)
