"""Notices a store that does not answer, as a frozen server does not, which raises no error anywhere."""

from concurrent.futures import Future, wait

from monitor.alerts.sender import in_background
from monitor.home import Home
from snapshots.db.store import StoreError
from snapshots.queries import health

_LONGEST_SILENCE_SECONDS = 60


class StoreWatch:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._asked: Future[None] | None = None

    def look(self) -> None:
        """Raises StoreError. It does not ask again while it waits for an answer."""
        seconds = min(
            self._home.settings.operations.overdue_after or _LONGEST_SILENCE_SECONDS, _LONGEST_SILENCE_SECONDS
        )
        asked = self._asked = self._asked or in_background(lambda: health.ask(self._home.store))
        for _ in range(int(seconds * 5) + 1):
            if wait([asked], 0.2).done:
                self._asked = None
                return asked.result()
            self._home.clock.raise_if_stopping()
        raise StoreError(f"The store has not answered for {seconds:g} s. Check its server, and the network to it.")
