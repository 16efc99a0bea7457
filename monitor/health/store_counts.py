"""The counts of what a store holds, for the metrics."""

from dataclasses import dataclass

from snapshots.db.store import Store
from snapshots.queries import health, pagination


@dataclass(frozen=True)
class StoreCounts:
    pages_by_state: dict[str, int]
    pages_by_verdict: dict[str, int]
    unresolved_incidents: dict[str, int]
    unanalysed_captures: int
    size: int  # In bytes.


def store_counts(store: Store) -> StoreCounts:
    size = health.store_bytes(store)
    with store.read() as db:
        states, verdicts = pagination.count_states(db), pagination.count_verdicts(db, pagination.PageFilter())
        return StoreCounts(states, verdicts, health.count_unresolved(db), health.count_backlog(db), size)
