"""Turns the pages that are due into batches. Any number of machines can, one at a time."""

import logging
import random
from collections import defaultdict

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
            batches.add(db, _next_batches(first, pages.active_urls(db, home.clock.now()), queued))


def _next_batches(first: dict[int, str], urls: dict[int, str], queued: list[Batch]) -> list[Batch]:
    """One more for each host that has none waiting: many jobs under one lock make Procrastinate slow."""
    urls = urls | first
    supplied = {batch.host for batch in queued if not batch.taken}
    free = list(urls.keys() - {page_id for batch in queued for page_id in batch.page_ids})
    random.shuffle(free)  # When not all fit, no page is passed over for ever, and a larger host is likelier to start.
    free.sort(key=lambda page_id: page_id not in first)
    by_host: dict[str, list[int]] = defaultdict(list)
    for page_id in free:
        if (host := host_of(urls[page_id])) not in supplied and len(by_host[host]) < BATCH_PAGES:
            by_host[host].append(page_id)
    return [
        Batch(host, tuple(sorted(own, key=lambda page_id: (page_id not in first, page_id))))
        for host, own in list(by_host.items())[: _MOST_QUEUED - len(queued)]
    ]
