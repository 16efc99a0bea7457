"""The daemon of a cluster. Its checks come from the queue, which it also helps to fill."""

import time

from monitor.cluster.batch_planner import plan_batches
from monitor.cluster.batch_source import batch_source
from monitor.cluster.settings_check import SettingsCheck
from monitor.daemon.main_loop import CHECKS_LOCK, Daemon
from monitor.home import Home
from snapshots.tables import batches

_LOOK_SECONDS = 10
# Planning may read every page that is due. However many those are, it gets a tenth of the time at most.
_REST_PER_SECOND_PLANNED = 9


class Worker(Daemon):
    shares_home = True

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._plan_at = 0.0
        with home.store.write() as db:
            batches.install(db)
        self.jobs += [
            self._job("Planning", self.plan),
            self._job("The watch on the settings", SettingsCheck(home).look, _LOOK_SECONDS),
        ]

    def plan(self) -> None:
        self._home.reload_settings()
        if (began := time.monotonic()) >= self._plan_at:
            plan_batches(self._home)
            self._plan_at = time.monotonic() + (time.monotonic() - began) * _REST_PER_SECOND_PLANNED

    def check_due_pages(self) -> None:
        home = self._home
        with home.store.read() as db:
            has_work = batches.can_take(db)
        if has_work:
            with home.lock(CHECKS_LOCK, shared=True) as held:
                if held:
                    with batch_source(home, self._fetcher) as source:
                        self._check(source)
        self._look_at_round(set())
        self._clear_alarm()
