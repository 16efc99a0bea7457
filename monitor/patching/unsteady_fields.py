"""The fields of a scraper's items that do not come from the page, such as the time of the run or a random id."""

from datetime import datetime

from analysis.items.output import Item

_NEAR_SECONDS = 3_600


def unsteady_fields(first: list[Item], second: list[Item], at: datetime) -> set[str]:
    """Return them, given two runs on one recording, and its time."""
    names = {name for item in first for name in item}
    columns = {name: [[item.get(name) for item in items] for items in (first, second)] for name in names}
    return {name for name, (one, other) in columns.items() if one != other or all(_is_near(value, at) for value in one)}


def _is_near(value: object, at: datetime) -> bool:
    if isinstance(value, int | float):
        return any(abs(value - at.timestamp() * scale) < _NEAR_SECONDS * scale for scale in (1, 1_000))
    return isinstance(value, str) and value.startswith((f"{at:%F}", f"{at.astimezone():%F}"))
