"""What happens when a page's turn comes: it is fetched, put off, or passed over."""

from dataclasses import dataclass, replace
from functools import partial

from monitor.alerts.lifecycle import confirmable_at, open_incident
from monitor.fetch.fetcher import Fetcher
from monitor.home import Home
from monitor.pages.due_times import put_off
from monitor.pipeline.capture import capture_page
from monitor.pipeline.host_holds import Hold, HostHolds
from monitor.pipeline.host_queues import CONFIRMATION
from monitor.pipeline.outcomes import Outcome
from monitor.pipeline.page_sources import PageSource
from snapshots.tables import captures, incidents, pages
from snapshots.tables.incidents import State
from snapshots.tables.pages import Page


@dataclass(frozen=True)
class Turn:
    capture_id: int | None = None  # To be analysed.
    skipped: Outcome | None = None


def take_turn(home: Home, fetcher: Fetcher, holds: HostHolds, source: PageSource, page_id: int) -> Turn:
    """The page is read anew, so that pausing it takes effect at once."""
    with home.store.read() as db:
        page = pages.with_id(db, page_id)
        if page is None or (rank := source.rank_of(db, page)) is None:
            return Turn(max(captures.in_backlog(db, page_id), default=None))
        hold = holds.on(db, page.url)
    if hold and (hold.was_asked or rank != CONFIRMATION):
        _wait(home, page, hold)
        return Turn(skipped=Outcome(page, None, None, f"not fetched: {hold.reason}", []))
    if capture := capture_page(home, fetcher, page, partial(source.may_store, page_id=page_id)):
        holds.note(page.url, capture)
    return Turn(capture.id if capture else None)


def _wait(home: Home, page: Page, hold: Hold) -> None:
    """An incident that cannot be confirmed, because its server wants no request, is told as it stands."""
    settings, now = home.settings.alerts, home.clock.now()
    with home.store.write() as db:
        if not pages.lock(db, page.id):
            return
        put_off(db, home.settings.schedule, home.clock, page, hold.until)
        for incident in incidents.ongoing(db, page.id).values() if hold.was_asked else ():
            if incident.state is State.PENDING and confirmable_at(settings, incident.noticed_at) <= now:
                is_lasting = incident.kind != incidents.CHANGE
                open_incident(db, settings, home.clock, replace(incident, ongoing=is_lasting))
