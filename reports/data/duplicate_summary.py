"""Groups of pages that say the same, for the command and for the report."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from analysis.text.near_duplicates import THRESHOLD, duplicate_groups
from snapshots.tables.texts import Sketches

COLUMNS = ("group", "size", "kind", "page", "resemblance", "title")


@dataclass(frozen=True)
class Duplicates:
    members: list[tuple[str, float]]  # Each with its resemblance to the first.
    title: str
    is_soft_error: bool  # Most of them serve it in place of their own page.


def duplicates_among(
    sketches: Mapping[str, Sketches], by: str = "text", threshold: float = THRESHOLD
) -> list[Duplicates]:
    """Soft error pages first, and then the largest."""
    chosen = ((name, own.text if by == "text" else own.structure) for name, own in sketches.items())
    found = [
        Duplicates(
            group, sketches[group[0][0]].title, 2 * sum(sketches[name].failing for name, _ in group) > len(group)
        )
        for group in duplicate_groups(chosen, threshold)
    ]
    return sorted(found, key=lambda group: not group.is_soft_error)


def duplicate_records(groups: list[Duplicates], sketches: Mapping[str, Sketches]) -> Iterator[dict[str, Any]]:
    for number, group in enumerate(groups, start=1):
        kind = "stand-in" if group.is_soft_error else "copy"
        for name, alike in group.members:
            values = number, len(group.members), kind, name, round(alike, 3), sketches[name].title
            yield dict(zip(COLUMNS, values, strict=True))
