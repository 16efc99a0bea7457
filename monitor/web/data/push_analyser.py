"""Analyses pushed captures and sends their alerts, while there is no daemon to do so."""

import concurrent.futures
import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor

from analysis.base.errors import DomdriftError
from monitor.base.clock import StoppingError
from monitor.health.store_alarm import StoreAlarm
from monitor.health.vital_signs import is_daemon_running
from monitor.home import Home
from monitor.pipeline.manual_checks import deliver_around_searches
from monitor.pipeline.outcomes import finish_backlog
from monitor.pipeline.wrapper_work import read_backlog, watch_projects
from monitor.wrappers.kinds.sources import Sources

# A search for a patch can take minutes, and the client's timeout would then hide that its capture is stored.
_LONGEST_WAIT_SECONDS = 20

log = logging.getLogger(__name__)


class PushAnalyser:
    def __init__(self, home: Home) -> None:
        self._home, self._alarm = home, StoreAlarm(home.path, home.clock)
        self._thread, self._turn = ThreadPoolExecutor(1), threading.Lock()
        self._latest: Future[None] | None = None

    def analyse(self, *, wait: bool) -> None:
        if is_daemon_running(self._home):
            return
        with self._turn:
            # One that has yet to begin will find this capture in the backlog too.
            if self._latest is None or self._latest.running() or self._latest.done():
                self._latest = self._thread.submit(self._work)
            covering = self._latest
        concurrent.futures.wait([covering], _LONGEST_WAIT_SECONDS if wait else 0)

    def _work(self) -> None:
        try:
            with self._alarm.armed(self._home):
                finish_backlog(self._home)
                read_backlog(self._home, Sources())
                watch_projects(self._home)
                for attempt in deliver_around_searches(self._home):
                    log.log(logging.WARNING if attempt.error else logging.INFO, "%s", attempt)
                self._alarm.clear(self._home)
        except StoppingError:
            return
        except Exception as error:
            unexpected = not isinstance(error, DomdriftError | OSError)
            log.error("Pushed captures are stored, but wait to be analysed: %s", error, exc_info=unexpected)
