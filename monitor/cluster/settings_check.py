"""Notices machines whose settings differ in what they would undo of each other's work."""

import logging
from hashlib import sha256

from monitor.alerts.channels import all_channels
from monitor.config.settings import Settings
from monitor.home import Home
from snapshots.tables import marks
from snapshots.tables.marks import Mark

_LATEST = "cluster_settings"

log = logging.getLogger(__name__)


class SettingsCheck:
    """Each machine notes its settings when they are new, and the others compare theirs."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._own = self._warned_of = ""

    def look(self) -> None:
        home, own = self._home, shared_digest(self._home.settings)
        with home.store.write() as db:
            if own != self._own:
                marks.put(db, _LATEST, Mark(home.clock.now(), f"{own} {home.machine}"))
            latest = marks.get(db, _LATEST)
        self._own = own
        theirs, _, machine = (latest.note if latest else own).partition(" ")
        if theirs not in (own, self._warned_of):
            self._warned_of = theirs
            log.warning(
                "The schedule, time zone, parser, channels or page list differ from those of %s, so checks and "
                "reports can be missed. Give every machine the same settings, with schedule.timezone.",
                machine,
            )


def shared_digest(settings: Settings) -> str:
    """Machines that run different versions compare it, so the hashed text must not change."""
    schedule, analysis = settings.schedule, settings.analysis
    times = {
        "check": schedule.check,
        "report": schedule.report,
        "timezone": schedule.timezone,
        "adaptive_min": schedule.adaptive_min,
        "adaptive_max": schedule.adaptive_max,
    }
    spelled = ", ".join(f"{name}={value!r}" for name, value in times.items())
    zone, parser, max_nodes = str(schedule.zone), analysis.parser, analysis.max_nodes
    channels, source = sorted(all_channels(settings.alerts)), settings.page_list
    text = f"((ScheduleSettings({spelled}), {zone!r}, {parser!r}, {max_nodes}), {channels}, {source!r})"
    return sha256(text.encode()).hexdigest()
