"""The fields of a scraper's items that do not come from the page, such as the time of the run or a random id."""

import time
from datetime import UTC, datetime

from analysis.items.output import Item

_NEAR_SECONDS = 3_600


def unsteady_fields(first: list[Item], second: list[Item]) -> set[str]:
    """Given two runs on one page, both made just now. A scraper goes by the real clock, whatever ours says."""
    names = {name for item in first for name in item}
    columns = {name: [[item.get(name) for item in items] for items in (first, second)] for name in names}
    return {name for name, (one, other) in columns.items() if one != other or all(map(_is_now, one))}


def _is_now(value: object) -> bool:
    if isinstance(value, int | float):
        return any(abs(value - time.time() * scale) < _NEAR_SECONDS * scale for scale in (1, 1_000))
    now = datetime.now(UTC)
    return isinstance(value, str) and value.startswith((f"{now:%F}", f"{now.astimezone():%F}"))
