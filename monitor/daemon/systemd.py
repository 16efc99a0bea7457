"""Tells systemd how the daemon is, as sd_notify(3) does. Without NOTIFY_SOCKET nothing is sent."""

import logging
import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from monitor.daemon.jobs import Job
from monitor.home import Home

# systemd advises twice in each period; a busy machine needs more room.
_FEEDS_PER_PERIOD = 4

log = logging.getLogger(__name__)


def notify(message: str) -> None:
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
        line.settimeout(1)
        line.sendto(message.encode(), "\0" + address[1:] if address.startswith("@") else address)


class Watchdog:
    """It goes unfed while a job has stalled, so that systemd restarts us. A job that fails has not stalled."""

    def __init__(self, home: Home, jobs: Sequence[Job]) -> None:
        self._home, self._jobs = home, jobs
        period = os.environ.get("WATCHDOG_USEC", "")
        is_ours = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self._seconds = int(period) / 1e6 / _FEEDS_PER_PERIOD if period.isdecimal() and is_ours else 0
        self._fed_at: datetime | None = None
        self._stalled: list[str] = []

    def feed(self) -> None:
        now, limit = self._home.clock.now(), self._home.settings.operations.stalled_after
        stalled = [job.name for job in self._jobs if job.running_since and _between(job.advanced_at, now) > limit]
        for name in set(stalled) - set(self._stalled):
            log.error("%s has made no progress for operations.stalled_after (%g s).", name, limit)
        self._stalled = stalled
        if self._seconds and not stalled and not (self._fed_at and 0 <= _between(self._fed_at, now) < self._seconds):
            notify("WATCHDOG=1")
            self._fed_at = now


def _between(earlier: datetime, later: datetime) -> float:
    return (later - earlier).total_seconds()
