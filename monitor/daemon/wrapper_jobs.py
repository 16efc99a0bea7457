"""The daemon's work on scrapers. It only hands work to threads, so a scraper that hangs holds up nothing else."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from monitor.alerts.alert_queue import KIN_WAIT_SECONDS, PATCH_WAIT_SECONDS
from monitor.base.clock import StoppingError
from monitor.base.logs import fault_text
from monitor.home import Home
from monitor.pipeline.turn_reasons import Reason
from monitor.pipeline.wrapper_work import RUNS_AT_ONCE, follow_projects, in_fair_order, run_one, search_one
from monitor.workers.thread_pool import Threads
from monitor.wrappers.kinds.sources import Sources
from monitor.wrappers.registry import Wrapper, all_wrappers
from monitor.wrappers.run_times import RunTimes
from snapshots.db.store import Connection
from snapshots.tables import scraper_pages, scraper_states, scrapers

_LIST_SECONDS = 2
# However many scrapers there are, looking at them gets a tenth of the time at most.
_REST_PER_SECOND = 9
_SEARCHES_AT_ONCE = 2

log = logging.getLogger(__name__)


class WrapperJobs:
    def __init__(self, home: Home, on_round_end: Callable[[int], None]) -> None:
        """`on_round_end` gets the number of scheduled runs, each time that none is left."""
        self._home, self._on_round_end = home, on_round_end
        self._sources = Sources()
        self._threads = Threads(RUNS_AT_ONCE + _SEARCHES_AT_ONCE)
        self._lock = threading.Lock()
        self._running: dict[str, str] = {}  # The project of each, by its name.
        self._searching: set[str] = set()  # Projects, as one search may serve many of their scrapers.
        self._waiting: list[tuple[Wrapper, Reason]] = []
        self._edited: set[str] = set()
        self._versions_tried: dict[str, str] = {}
        self._scheduled_runs = 0
        self._list_at = 0.0

    def follow_sources(self) -> None:
        """Look at each source again, and note the troubled scrapers whose source has changed."""
        home, sources = self._home, Sources()
        follow_projects(home, sources)
        with home.store.read() as db:
            troubled = scraper_states.troubled(db)
        self._sources = sources
        for wrapper in all_wrappers(home) if troubled else ():
            if wrapper.name in troubled and (kind := sources.kind_of(wrapper, home.limits)):
                version = kind.version
                if troubled[wrapper.name] != {version} and self._versions_tried.get(wrapper.name) != version:
                    self._versions_tried[wrapper.name] = version
                    self._edited.add(wrapper.name)

    def hand_out(self) -> None:
        with self._home.store.read() as db:
            has_news = scraper_pages.with_backlog(db) - self._running.keys() or scrapers.unsettled(db)
        if (began := time.monotonic()) >= self._list_at - (_LIST_SECONDS if has_news else 0):
            self._list()
            self._list_at = time.monotonic() + _LIST_SECONDS + (time.monotonic() - began) * _REST_PER_SECOND
        self._start_runs()

    def _list(self) -> None:
        home = self._home
        with self._lock:
            busy = set(self._running)
        known = [wrapper for wrapper in all_wrappers(home) if self._sources.kind_of(wrapper, home.limits)]
        with home.store.read() as db:
            times, backlog = RunTimes(db, home), scraper_pages.with_backlog(db)
            sought = {
                wrapper.project.name: wrapper
                for wrapper in reversed(known)
                # Until its turn has ended, it has not called its kin, and its time is that of the run before.
                if wrapper.row.unsettled and wrapper.name not in busy and self._is_ready(db, wrapper)
            }
        waiting = []
        for wrapper in in_fair_order(wrapper for wrapper in known if wrapper.name not in busy):
            is_resting = wrapper.row.retry_at is not None and wrapper.row.retry_at > home.clock.now()
            if wrapper.has_schedule and times.is_due(wrapper):
                waiting.append((wrapper, Reason.SCHEDULE))
            elif wrapper.name in self._edited:
                waiting.append((wrapper, Reason.EDIT))
            elif wrapper.name in backlog and not is_resting:
                waiting.append((wrapper, Reason.CAPTURES))
        with self._lock:
            self._waiting = sorted(waiting, key=lambda pair: pair[1] is Reason.SCHEDULE and not pair[0].row.retry_at)
            for project in sorted(sought.keys() - self._searching)[: _SEARCHES_AT_ONCE - len(self._searching)]:
                self._searching.add(project)
                self._threads.start(partial(self._search, sought[project]))
            ended, self._scheduled_runs = (0, self._scheduled_runs) if waiting or busy else (self._scheduled_runs, 0)
        if ended:
            self._on_round_end(ended)

    def _is_ready(self, db: Connection, wrapper: Wrapper) -> bool:
        """A search waits a while for the runs of the scrapers that share its code, to know which broke too."""
        now = self._home.clock.now()
        has_waited = now - (wrapper.row.ran_at or now) > timedelta(seconds=KIN_WAIT_SECONDS - PATCH_WAIT_SECONDS)
        return has_waited or not scrapers.awaited_kin(db, wrapper.row, now)

    def _start_runs(self) -> None:
        """One thread is kept for the other projects, so that one whose scrapers hang cannot take them all."""
        with self._lock:
            while len(self._running) < RUNS_AT_ONCE:
                busy = Counter(self._running.values())
                free = (pair for pair in self._waiting if busy[pair[0].project.name] < RUNS_AT_ONCE - 1)
                if (pair := next(free, None)) is None:
                    return
                self._waiting.remove(pair)
                if pair[0].name not in self._running:
                    self._running[pair[0].name] = pair[0].project.name
                    self._threads.start(partial(self._run, *pair))

    def _run(self, wrapper: Wrapper, reason: Reason) -> None:
        self._edited.discard(wrapper.name)
        _logged(wrapper, partial(run_one, self._home, wrapper, self._sources, reason, wait=False))
        with self._lock:
            del self._running[wrapper.name]
            self._scheduled_runs += reason is Reason.SCHEDULE
        self._start_runs()

    def _search(self, wrapper: Wrapper) -> None:
        _logged(wrapper, partial(search_one, self._home, wrapper, self._sources, wait=False))
        with self._lock:
            self._searching.discard(wrapper.project.name)
        self._list_at = 0


def _logged(wrapper: Wrapper, work: Callable[[], object]) -> None:
    try:
        work()
    except StoppingError:
        return
    except Exception as error:  # noqa: BLE001 - the store is out of service, which its own watch tells
        log.error("%s must wait: %s", wrapper.name, fault_text(error))
