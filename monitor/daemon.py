"""The daemon. APScheduler drives its jobs; what is due is kept in the store."""

import logging
import signal
import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.background import BackgroundScheduler

from analysis.errors import DomdriftError, InputError
from analysis.verdicts import Verdict
from analysis.words import counted
from monitor.alerting.channels import all_channels
from monitor.alerting.delivery import deliver
from monitor.clock import StoppingError
from monitor.due import due_urls, follow_changed_schedules
from monitor.fetching.fetcher import Fetcher
from monitor.home import Home
from monitor.reporting import report_if_due
from monitor.rounds import finish_backlog, run_round

_TICK_SECONDS = 0.5
_FIRST_RESPITE = timedelta(seconds=2)
_LONGEST_RESPITE = timedelta(minutes=5)

log = logging.getLogger(__name__)


class Job:
    """Work that is tried at every tick. After a failure it is postponed, longer each time, so that it cannot loop."""

    def __init__(self, home: Home, name: str, work: Callable[[], object]) -> None:
        self.name = name
        self._home = home
        self._work = work
        self._respite = _FIRST_RESPITE
        self._not_before: datetime | None = None

    def run(self) -> None:
        if self._not_before and self._home.clock.now() < self._not_before:
            return
        try:
            self._work()
        except StoppingError:
            return
        except Exception as error:
            log.error("%s failed: %s", self.name, error, exc_info=not isinstance(error, DomdriftError | OSError))
            self._not_before = self._home.clock.now() + self._respite
            self._respite = min(self._respite * 2, _LONGEST_RESPITE)
        else:
            self._not_before, self._respite = None, _FIRST_RESPITE


class Daemon:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._fetcher = Fetcher(home.settings.fetch, home.clock)
        self.jobs = [
            Job(home, "The round", self.check_due_pages),
            Job(home, "Delivery", self.deliver_alerts),
            Job(home, "The report", lambda: report_if_due(home)),
        ]

    def check_due_pages(self) -> None:
        home = self._home
        home.reload_settings()
        follow_changed_schedules(home)
        with home.store.read() as db:
            due = due_urls(db, home)
        if not due:
            finish_backlog(home)
            return
        verdicts: Counter[str] = Counter()
        for outcome in run_round(home, self._fetcher, due):
            verdicts[outcome.verdict] += 1
            if outcome.verdict in (Verdict.MAJOR, Verdict.OUTAGE):
                log.warning("%s: %s: %s", outcome.page.name, outcome.verdict, outcome.reason)
        tally = ", ".join(f"{number} {verdict}" for verdict, number in sorted(verdicts.items()))
        log.info("Checked %s: %s.", counted(verdicts.total(), "page"), tally)

    def deliver_alerts(self) -> None:
        for attempt in deliver(self._home):
            log.log(logging.WARNING if attempt.error else logging.INFO, "%s", attempt)

    def run(self) -> None:
        """Until SIGTERM or SIGINT."""
        home = self._home
        with home.lock("daemon") as held:
            if not held:
                raise InputError(f"A daemon is already running on {home.path}. Stop it first, or use another --home.")
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, lambda *_: home.clock.stopping.set())
            scheduler = self._scheduler()
            scheduler.start()
            log.info("Watching from %s; checks follow the schedule %r.", home.path, home.settings.schedule.check)
            if not all_channels(home.settings.alerts):
                log.warning("alerts.urls is empty, so incidents show only in `domdrift incidents` and the report.")
            while not home.clock.stopping.is_set():
                time.sleep(_TICK_SECONDS / 2)  # Not the event's wait: a signal handler could deadlock on its lock.
            scheduler.shutdown()
            log.info("Stopped.")

    def _scheduler(self) -> BackgroundScheduler:
        # It warns of each tick that finds the round before still running, which is normal here.
        logging.getLogger("apscheduler").setLevel(logging.ERROR)
        scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None, "coalesce": True})
        for job in self.jobs:
            scheduler.add_job(job.run, "interval", seconds=_TICK_SECONDS, next_run_time=datetime.now(UTC))
        return scheduler
