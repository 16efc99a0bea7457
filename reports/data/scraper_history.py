"""A scraper's items and fill rates over time, for all its pages together. The PDF and the dashboard both draw it."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from snapshots.db.store import Connection
from snapshots.queries import wrapper_breaks
from snapshots.queries.wrapper_breaks import Reading


@dataclass(frozen=True)
class ScraperHistory:
    times: list[datetime]
    items: list[int]
    fill_rates: dict[str, list[float]]  # In percent, by the field. Those that have fallen most come first.
    is_broken: list[bool]


def scraper_history(db: Connection, name: str, until: datetime) -> ScraperHistory:
    rounds = _rounds(wrapper_breaks.readings(db, name, until))
    items = [sum(one.items for one in readings) for readings in rounds]
    filled = [sum((Counter(one.filled) for one in readings), Counter[str]()) for readings in rounds]
    rates = {
        field: [100 * counts[field] / max(total, 1) for counts, total in zip(filled, items, strict=True)]
        for field in dict.fromkeys(field for counts in filled for field in counts)
    }
    return ScraperHistory(
        [max(one.at for one in readings) for readings in rounds],
        items,
        dict(sorted(rates.items(), key=lambda pair: pair[1][-1] - max(pair[1]))),
        [any(one.problem for one in readings) for readings in rounds],
    )


def _rounds(readings: list[Reading]) -> list[list[Reading]]:
    """A round ends when a page comes again, or with a whole run.

    A page that is checked less often counts with its last reading.
    """
    last = {reading.part: reading for reading in readings}
    rounds: list[list[Reading]] = []
    carried: dict[str, Reading] = {}
    own: dict[str, Reading] = {}
    for one in readings:
        if one.part in own or (own and not one.part):
            rounds.append([*(carried | own).values()])
            carried, own = {key: kept for key, kept in (carried | own).items() if kept is not last[key]}, {}
        own[one.part] = one
    return [*rounds, [*(carried | own).values()]] if own else rounds
