"""How the monitor stands, cheaply enough for every request: unlike `status`, it reads no folder."""

import threading
from dataclasses import dataclass
from datetime import datetime, timedelta

from monitor.alerts.alert_groups import LAST_ROUND, is_round_in_progress
from monitor.health.store_alarm import StoreAlarm
from monitor.home import Home
from snapshots.queries import health
from snapshots.tables import marks
from snapshots.tables.incidents import OVERDUE

# A look holds the lock for an instant, and another request's look would take that for a daemon.
_looking = threading.Lock()


@dataclass(frozen=True)
class Standing:
    daemon_running: bool
    last_round: datetime | None
    overdue_pages: int
    undelivered_alerts: int
    failing_alerts: int
    trouble: str | None  # Why /healthz fails.


def is_daemon_running(home: Home) -> bool:
    with _looking, home.lock("daemon") as free:
        return not free


def standing_of(home: Home) -> Standing:
    now, patience = home.clock.now(), home.settings.operations.overdue_after
    running = is_daemon_running(home)
    with home.store.read() as db:
        last_round, raised = marks.get(db, LAST_ROUND), health.has_ongoing(db, None, OVERDUE)
        overdue = health.count_due(db, now - timedelta(seconds=patience)) if patience else 0
        waiting, failing = health.count_undelivered(db, now - timedelta(days=1))
    trouble = None
    if running and StoreAlarm(home.path, home.clock).since:
        trouble = "the store cannot be written"
    # In a round, pages may be late with nothing wrong. The daemon's own watch knows whether it advances.
    elif running and (raised or (overdue and not is_round_in_progress(home))):
        trouble = "pages are due, and the daemon's rounds have stalled"
    return Standing(running, last_round.at if last_round else None, overdue, waiting, failing, trouble)
