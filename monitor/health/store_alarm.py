"""The one alert that cannot go through the outbox: that the store cannot be written."""

import errno
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from monitor.alerts.alert_queue import queue_alert
from monitor.alerts.channels import incident_channels
from monitor.alerts.flag_files import Flags
from monitor.alerts.sender import in_background, send_directly
from monitor.base.clock import Clock
from monitor.config.settings import Settings, load_settings
from monitor.home import SETTINGS_FILE, Home
from reports.messages.alert_text import store_failure_text
from snapshots.db.store import Store, StoreError
from snapshots.queries import health
from snapshots.tables import incidents
from snapshots.tables.incidents import STORE, Evidence, Incident, State
from snapshots.tables.outbox import Event

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_EVIDENCE = Evidence("the store could not be written, as when the disk is full, and checks had stopped", 100)

log = logging.getLogger(__name__)


def is_store_failure(error: Exception | None) -> bool:
    return isinstance(error, StoreError) or (isinstance(error, OSError) and error.errno in _NO_ROOM)


class StoreAlarm:
    """It needs no open store. Flags keep when the failure began and who was told, so a restart repeats nothing."""

    def __init__(self, path: Path, clock: Clock) -> None:
        self._path, self._clock = path, clock
        self._since, self._told = Flags(path, "store-failed"), Flags(path, "store-failure-told")
        self._turn = threading.Lock()

    @property
    def since(self) -> datetime | None:
        seconds = [int(name) for name in self._since.names() if name.isdecimal()]
        return datetime.fromtimestamp(min(seconds), UTC) if seconds else None

    @contextmanager
    def armed(self, home: Home | None = None) -> Iterator[None]:
        """Sounds if the block meets a failing store. The error goes on its way."""
        try:
            yield
        except Exception as error:
            if is_store_failure(error):
                self._sound(home.settings if home else load_settings(self._path / SETTINGS_FILE), error)
            raise

    def probe(self, store: Store) -> None:
        """Raises while a store that failed still has no room, so that no page is fetched only to be dropped."""
        if self.since:
            health.probe(store, self._clock.now())

    def clear(self, home: Home) -> None:
        """Call once work has succeeded. The failure becomes an incident, whose notices take the usual way."""
        if self._turn.locked():  # It is sounding for other work.
            return
        with self._turn:
            if not (since := self.since):
                return
            self.probe(home.store)
            now, told = self._clock.now(), self._told.names()
            over = Incident(STORE, None, since, _EVIDENCE, "", State.RESOLVED, False, opened_at=since, closed_at=now)
            with home.store.write() as db:
                over = incidents.add(db, over)
                queue_alert(db, home.settings.alerts, home.clock, over, Event.OPENED, told=told)
                queue_alert(db, home.settings.alerts, home.clock, over, Event.RECOVERED)
            self._told.drop(told)
            self._since.drop(self._since.names())
            log.info("The store can be written again.")

    def _sound(self, settings: Settings, error: Exception) -> None:
        with self._turn:
            now = self._clock.now()
            if not self.since:
                self._since.add(str(int(now.timestamp())))
            text, told = store_failure_text(str(self._path), str(error), self.since or now), self._told.names()
            tries = {
                label: in_background(partial(send_directly, channel, "store-failed", text, "failure", settings, now))
                for label, channel in incident_channels(settings.alerts, None, None).items()
                if label not in told
            }
            for label, attempt in tries.items():
                if refusal := attempt.exception():
                    log.warning("Not sent to %s: %s. The cause: %s.", label, text.title, refusal)
                else:
                    self._told.add(label)
                    log.warning("Sent to %s: %s", label, text.title)
