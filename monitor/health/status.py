"""How a home stands, and what in it needs attention."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from analysis.base.plain_text import counted, in_bytes
from analysis.base.times import format_time
from monitor.alerts.alert_groups import is_round_in_progress
from monitor.health.vital_signs import vital_signs
from monitor.home import SETTINGS_FILE, Home
from snapshots.queries import health
from snapshots.tables.incidents import State

_MOST_NAMED = 5
# With alerts.group_wait, the longest that a working daemon leaves an alert untried.
_DELIVERY_SLACK_SECONDS = 60


def home_status(home: Home, coverage: Mapping[str, int], sandbox_gaps: list[str]) -> dict[str, object]:
    """`coverage` has the number of wrappers with each status."""
    settings = home.settings
    signs = vital_signs(home, stuck_after=timedelta(seconds=settings.alerts.group_wait + _DELIVERY_SLACK_SECONDS))
    in_round, free = is_round_in_progress(home), shutil.disk_usage(home.path).free
    with home.store.read() as db:
        active, backlog, last_stored = health.count_active(db), health.count_backlog(db), health.last_stored(db)
        longest, unresolved = health.longest_due(db, signs.late_by, _MOST_NAMED), health.count_unresolved(db)
    catching_up = in_round and last_stored is not None and last_stored > signs.late_by
    attention = []
    if failing_since := signs.store_failing_since:
        attention.append(f"The store has been failing since {format_time(failing_since)}. Check the disk's room.")
    if not (home.path / SETTINGS_FILE).exists():
        attention.append(f"{home.path / SETTINGS_FILE} is missing, so no alert has a channel. Put it back.")
    if free < settings.operations.min_free:
        attention.append(f"The disk has {in_bytes(free)} free. Make room, as with `domdrift prune`.")
    if (overdue := signs.overdue_pages) and settings.operations.overdue_after and not catching_up:
        cure = "See the daemon's log." if signs.daemon_running else "Start `domdrift run`, or run `domdrift check`."
        attention.append(f"{counted(overdue, 'page is', 'pages are')} overdue. {cure}")
    if stuck := signs.stuck_alerts:
        attention.append(f"{counted(stuck, 'alert is', 'alerts are')} not getting out. See `domdrift alerts list`.")
    if opened := unresolved.get(State.OPEN, 0):
        attention.append(f"{counted(opened, 'incident is', 'incidents are')} open. See `domdrift incidents`.")
    return {
        "daemon_running": signs.daemon_running,
        "round_in_progress": in_round,
        "last_round": signs.last_round,
        "active_pages": active,
        "overdue_pages": overdue,
        "longest_overdue": [f"{name}, due at {format_time(due_at)}" for name, due_at in longest],
        "unanalysed_captures": backlog,
        "undelivered_alerts": signs.undelivered_alerts,
        "open_incidents": opened,
        "acknowledged_incidents": unresolved.get(State.ACKNOWLEDGED, 0),
        "pending_incidents": unresolved.get(State.PENDING, 0),
        **{f"wrappers_{status}": coverage.get(status, 0) for status in ("ok", "broken", "down", "unwatched")},
        "sandbox_gaps": sandbox_gaps,
        "store_bytes": health.store_bytes(home.store),
        "home_bytes": _bytes_under(home.path),
        "free_bytes": free,
        "attention": attention,
    }


def _bytes_under(path: Path) -> int:
    total = 0
    for folder, _, names in os.walk(path):
        for name in names:
            with suppress(OSError):  # A daemon's files come and go.
                total += Path(folder, name).lstat().st_size
    return total
