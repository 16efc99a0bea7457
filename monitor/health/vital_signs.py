"""The facts that `status`, /healthz and the metrics all start from."""

import threading
from dataclasses import dataclass
from datetime import datetime, timedelta

from monitor.alerts.alert_groups import LAST_ROUND
from monitor.health.store_alarm import StoreAlarm
from monitor.home import Home
from snapshots.queries import health
from snapshots.tables import marks

# A look holds the lock for an instant, and another request's look would take that for a daemon.
_looking = threading.Lock()


@dataclass(frozen=True)
class VitalSigns:
    daemon_running: bool
    last_round: datetime | None
    late_by: datetime  # A page that was due by then is overdue.
    overdue_pages: int
    undelivered_alerts: int
    stuck_alerts: int
    store_failing_since: datetime | None


def is_daemon_running(home: Home) -> bool:
    with _looking, home.lock("daemon") as free:
        return not free


def vital_signs(home: Home, stuck_after: timedelta) -> VitalSigns:
    """An alert is stuck once it has failed, or has waited for `stuck_after`."""
    now, running = home.clock.now(), is_daemon_running(home)
    late_by = now - timedelta(seconds=home.settings.operations.overdue_after)
    with home.store.read() as db:
        last_round, overdue = marks.get(db, LAST_ROUND), health.count_due(db, late_by)
        waiting, stuck = health.count_undelivered(db, now - stuck_after)
    failing_since = StoreAlarm(home.path, home.clock).since
    return VitalSigns(running, last_round.at if last_round else None, late_by, overdue, waiting, stuck, failing_since)
