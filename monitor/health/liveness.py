"""How the monitor stands, cheaply enough for every request: unlike `status`, it reads no folder."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from monitor.alerts.alert_groups import is_round_in_progress
from monitor.health.vital_signs import vital_signs
from monitor.home import Home
from snapshots.queries import health
from snapshots.tables.incidents import OVERDUE


@dataclass(frozen=True)
class Liveness:
    daemon_running: bool
    last_round: datetime | None
    overdue_pages: int
    undelivered_alerts: int
    failing_alerts: int
    trouble: str | None  # Why /healthz fails.


def liveness_of(home: Home) -> Liveness:
    signs = vital_signs(home, stuck_after=timedelta(days=1))
    running, overdue = signs.daemon_running, signs.overdue_pages if home.settings.operations.overdue_after else 0
    with home.store.read() as db:
        raised = health.has_ongoing(db, None, OVERDUE)
    trouble = None
    if running and signs.store_failing_since:
        trouble = "the store cannot be written"
    # In a round, pages may be late with nothing wrong. The daemon's own watch knows whether it advances.
    elif running and (raised or (overdue and not is_round_in_progress(home))):
        trouble = "pages are due, and the daemon's rounds have stalled"
    return Liveness(running, signs.last_round, overdue, signs.undelivered_alerts, signs.stuck_alerts, trouble)
