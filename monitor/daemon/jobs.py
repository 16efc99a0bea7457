"""The daemon's jobs: each is tried at every tick, and knows when it last got anywhere."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta

from analysis.base.errors import DomdriftError
from monitor.base.clock import Clock, StoppingError

_FIRST_RESPITE = timedelta(seconds=2)
_LONGEST_RESPITE = timedelta(minutes=5)

log = logging.getLogger(__name__)


class Job:
    """After a failure it is postponed, longer each time, so that it cannot loop."""

    def __init__(
        self, clock: Clock, name: str, work: Callable[[], object], *, pause: float = 0, rest_per_second: float = 0
    ) -> None:
        """Between two runs that succeed lie `pause` seconds, or `rest_per_second` for each that the first took."""
        self.name = name
        self.failure: Exception | None = None  # That of the last run.
        self.running_since: datetime | None = None
        self.advanced_at = clock.now()
        self._clock = clock
        self._work = work
        self._pause = timedelta(seconds=pause)
        self._rest_per_second = rest_per_second
        self._respite = _FIRST_RESPITE
        self._rest: tuple[datetime, timedelta] = self.advanced_at, timedelta()

    def advance(self, _steps: int = 1) -> None:
        self.advanced_at = self._clock.now()

    def run(self) -> None:
        self.advance()
        since, length = self._rest
        if since <= self.advanced_at < since + length:  # A clock that is set back ends the rest.
            return
        began = self.running_since = self.advanced_at
        try:
            self._work()
        except StoppingError:
            return
        except Exception as error:
            log.error("%s failed: %s", self.name, error, exc_info=not isinstance(error, DomdriftError | OSError))
            self.failure, self._rest = error, (self._clock.now(), self._respite)
            self._respite = min(self._respite * 2, _LONGEST_RESPITE)
        else:
            ended = self._clock.now()
            pause = max(self._pause, min((ended - began) * self._rest_per_second, _LONGEST_RESPITE))
            self.failure, self._rest, self._respite = None, (ended, pause), _FIRST_RESPITE
        finally:
            self.running_since = None
