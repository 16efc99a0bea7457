"""Turns the pages that are due into batches. Any number of machines can, one at a time."""

import logging
from collections.abc import Iterable
from contextlib import closing
from itertools import chain

from analysis.base.plain_text import counted
from monitor.base.urls import host_of
from monitor.home import Home
from monitor.pages.due_times import follow_changed_schedules, to_confirm
from monitor.pipeline.outcomes import unanalysed
from snapshots.db import locks
from snapshots.tables import batches, pages
from snapshots.tables.batches import Batch

# Each batch can cost a reading of robots.txt, and a long one keeps its host from the pages that come due later.
BATCH_PAGES = 25
# Minutes of work at a million pages a day, and still quick to list.
_MOST_QUEUED = 2_000

log = logging.getLogger(__name__)


def plan_batches(home: Home) -> None:
    settings = home.settings
    follow_changed_schedules(home.store, home.settings.schedule)
    with home.store.write() as db:
        if not locks.take(db, "queue", wait=False):
            return
        if lost := batches.drop_stalled(db, settings.operations.worker_timeout + settings.fetch.host_delay):
            log.warning("A worker fell silent with %s, which others take over.", counted(lost, "batch", "batches"))
        queued = batches.listed(db)
        if len(queued) <= _MOST_QUEUED // 2:
            first = to_confirm(db, settings.alerts, home.clock)
            first |= {page.id: page.url for page in pages.with_ids(db, unanalysed(db))}  # What a lost batch had stored.
            with closing(pages.due_by(db, home.clock.now())) as due:
                others = ((page_id, url) for page_id, url, _ in due if page_id not in first)
                batches.add(db, _next_batches(chain(first.items(), others), queued))


def _next_batches(urgent_first: Iterable[tuple[int, str]], queued: list[Batch]) -> list[Batch]:
    """One more for each host that has none waiting: many jobs under one lock make Procrastinate slow."""
    supplied, room = {batch.host for batch in queued if not batch.taken}, _MOST_QUEUED - len(queued)
    taken = {page_id for batch in queued for page_id in batch.page_ids}
    by_host: dict[str, list[int]] = {}
    for read, (page_id, url) in enumerate(urgent_first):
        if len(by_host) == room and read >= room * BATCH_PAGES:
            break
        if page_id in taken or (host := host_of(url)) in supplied:
            continue
        if (host in by_host or len(by_host) < room) and len(own := by_host.setdefault(host, [])) < BATCH_PAGES:
            own.append(page_id)
    return [Batch(host, tuple(own)) for host, own in by_host.items()]
