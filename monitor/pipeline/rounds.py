"""A round is over when all the pages that were due at one moment have been checked."""

from collections.abc import Callable, Collection, Iterator
from datetime import datetime

from monitor.alerts.alert_groups import LAST_ROUND
from monitor.fetch.fetcher import Fetcher
from monitor.home import Home
from monitor.pages.clock_steps import follow_clock
from monitor.pipeline.outcomes import Outcome, finish_backlog
from monitor.pipeline.page_sources import ChosenPages
from monitor.pipeline.scheduler import Scheduler
from snapshots.queries import health
from snapshots.tables import marks
from snapshots.tables.marks import Mark


def run_round(
    home: Home,
    fetcher: Fetcher,
    urls: dict[int, str],
    advance: Callable[[int], None] = lambda _: None,
    *,
    named: Collection[int] = (),
) -> Iterator[Outcome]:
    """Check the pages with these ids and URLs now. `advance` is called whenever captures have been analysed."""
    follow_clock(home)
    finish_backlog(home, advance)
    for outcomes in Scheduler(home, fetcher, ChosenPages(home, urls, named), advance=advance).run():
        yield from outcomes
    finish_backlog(home, advance)


def end_round(home: Home) -> None:
    with home.store.write() as db:
        marks.put(db, LAST_ROUND, Mark(home.clock.now()))


class RoundWatch:
    """Finds the rounds in checks that never pause."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._due_by: datetime | None = None
        self._unanalysed: set[int] | None = None

    @property
    def is_under_way(self) -> bool:
        return self._due_by is not None

    def has_ended(self, analysing: set[int]) -> bool:
        """`analysing` are the pages whose captures have been stored, and have yet to be analysed."""
        now = self._home.clock.now()
        if self._unanalysed is None:
            with self._home.store.read() as db:
                left = health.is_any_due(db, min(self._due_by or now, now))
            if left or not self._due_by:
                self._due_by = (self._due_by or now) if left else None
                return False
            self._unanalysed = set(analysing)
        self._unanalysed &= analysing
        if self._unanalysed:
            return False
        self._due_by = self._unanalysed = None
        end_round(self._home)
        return True
