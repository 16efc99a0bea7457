"""The time, passed in so that the demo and the tests can run through months in seconds."""

import threading
from datetime import UTC, datetime, timedelta


class StoppingError(Exception):
    """The program was asked to stop. The step that was under way is left for the next run."""


class Clock:
    def __init__(self) -> None:
        self.stopping = threading.Event()

    def now(self) -> datetime:
        return datetime.now(UTC)

    def sleep(self, seconds: float) -> None:
        if self.stopping.wait(max(seconds, 0)):
            raise StoppingError

    def raise_if_stopping(self) -> None:
        if self.stopping.is_set():
            raise StoppingError


class SimulatedClock(Clock):
    """Stands still, except that sleeping moves it on at once."""

    def __init__(self, start: datetime) -> None:
        super().__init__()
        self.moment = start

    def now(self) -> datetime:
        return self.moment

    def sleep(self, seconds: float) -> None:
        self.raise_if_stopping()
        self.moment += timedelta(seconds=max(seconds, 0))
