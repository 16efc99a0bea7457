"""Warns while the home's disk still has room."""

import shutil

from analysis.base.plain_text import in_bytes
from monitor.alerts.lifecycle import end_incident, raise_incident
from monitor.home import Home
from snapshots.queries import health
from snapshots.tables.incidents import LOW_SPACE, Evidence

_SEVERITY = 60
# Free space that hovers about the limit must not alert at each crossing.
_MARGIN = 1.25


def watch_space(home: Home) -> None:
    free, least = shutil.disk_usage(home.path).free, home.settings.operations.min_free
    with home.store.read() as db:
        raised = health.has_ongoing(db, None, LOW_SPACE, home.machine)
    if not raised and free < least:
        reason = f"the disk of {home.path} has {in_bytes(free)} free, under operations.min_free ({in_bytes(least)})"
        with home.store.write() as db:
            raise_incident(
                db,
                home.settings.alerts,
                home.clock,
                LOW_SPACE,
                Evidence(reason, _SEVERITY, command=("status",)),
                subject=home.machine,
            )
    elif raised and free >= least * _MARGIN:
        with home.store.write() as db:
            end_incident(db, home.settings.alerts, home.clock, LOW_SPACE, subject=home.machine, quietly=not least)
