"""Stores old captures from any source. It is safe to repeat, and it raises no alerts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from monitor.home import Home
from snapshots import captures
from snapshots.captures import Capture
from snapshots.pages import Page

# Enough to spare the disk a wait for each capture, and little enough to keep a daemon's writes flowing.
_BYTES_PER_COMMIT = 4_000_000
_CAPTURES_PER_COMMIT = 50


@dataclass(frozen=True)
class Saved:
    captured_at: datetime
    body: bytes


def store_history(home: Home, page: Page, history: Iterable[Saved], transport: str) -> int:
    """How many captures were new."""
    added = 0
    for batch in _batches(history):
        with home.store.write() as db:
            for saved in batch:
                if not captures.holds(db, page.id, saved.captured_at, saved.body):
                    capture = Capture(page.id, saved.captured_at, "imported", transport)
                    captures.add(db, capture, saved.body)
                    added += 1
    return added


def _batches(history: Iterable[Saved]) -> Iterator[list[Saved]]:
    batch: list[Saved] = []
    for saved in history:
        batch.append(saved)
        if len(batch) >= _CAPTURES_PER_COMMIT or sum(len(held.body) for held in batch) >= _BYTES_PER_COMMIT:
            yield batch
            batch = []
    if batch:
        yield batch
