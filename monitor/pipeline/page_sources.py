"""Where the scheduler gets its pages from: those that are due, or those that a user asked for."""

from collections.abc import Collection, Iterable, Iterator
from typing import Protocol

from monitor.fetch.fetch_errors import is_timeout
from monitor.home import Home
from monitor.pages.due_times import is_due, to_confirm
from monitor.pipeline.host_queues import CONFIRMATION, LAST, USUAL, Wanted
from snapshots.db.store import Connection
from snapshots.queries import alert_context
from snapshots.tables import pages
from snapshots.tables.pages import Page, State


class PageSource(Protocol):
    def wanted(self) -> Iterable[Wanted]:
        """All that are still to be checked. It is asked again and again."""

    def rank_of(self, db: Connection, page: Page) -> int | None:
        """When the page's turn has come. None if it is no longer to be fetched."""

    def may_store(self, db: Connection, page_id: int) -> bool:
        return True

    def is_fetched(self, page_id: int) -> bool:
        """Its turn has been taken. True if that leaves room for pages that were not wanted before."""
        return False

    def is_over(self, page_id: int) -> None:
        """It has been checked or passed over."""
        return

    @property
    def expects_more(self) -> bool:
        """Although it wants nothing now."""
        return False


class DuePages(PageSource):
    def __init__(self, home: Home) -> None:
        self._home = home

    def wanted(self) -> Iterable[Wanted]:
        home = self._home
        with home.store.read() as db:
            for page_id, url in to_confirm(db, home.settings.alerts, home.clock).items():
                yield Wanted(CONFIRMATION, 0, page_id, url)
            for page_id, url, due_at in pages.due_by(db, home.clock.now()):
                yield Wanted(USUAL, due_at.timestamp(), page_id, url)

    def rank_of(self, db: Connection, page: Page) -> int | None:
        home = self._home
        if page.state is State.ACTIVE and page.id in to_confirm(db, home.settings.alerts, home.clock, page.id):
            return CONFIRMATION
        return USUAL if is_due(page, home.clock) else None


class ChosenPages(PageSource):
    """Due or not. A page that is named may be paused."""

    def __init__(self, home: Home, urls: dict[int, str], named: Collection[int] = ()) -> None:
        self._home, self._left, self._named = home, dict(urls), set(named)
        with home.store.read() as db:
            # Or a few pages that hang would keep their host's others from ever being reached.
            self._last = {page_id for page_id, reason in alert_context.failing(db) if is_timeout(reason)}

    def wanted(self) -> Iterator[Wanted]:
        for rank in (USUAL, LAST):
            ours = ((page_id, url) for page_id, url in self._left.items() if (page_id in self._last) == (rank == LAST))
            yield from (Wanted(rank, 0, page_id, url) for page_id, url in ours)

    def rank_of(self, db: Connection, page: Page) -> int | None:
        return USUAL if page.options.is_fetched and (page.state is State.ACTIVE or page.id in self._named) else None

    def is_over(self, page_id: int) -> None:
        self._left.pop(page_id, None)
