"""Fetches and stores one page, and leaves it unanalysed."""

from monitor.pipeline.host_holds import HostHolds
from monitor.pipeline.page_sources import ChosenPages
from monitor.pipeline.page_turns import store_batch, take_turn
from snapshots.tables import captures


def capture_page(home, fetcher, page):
    source = ChosenPages(home, {page.id: page.url})
    (turn,) = store_batch(home, source, [take_turn(home, fetcher, HostHolds(home), source, page.id)])
    with home.store.read() as db:
        return turn.capture_id and captures.with_id(db, turn.capture_id)
