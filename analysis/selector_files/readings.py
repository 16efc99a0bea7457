"""What a field gave on a page."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from analysis.extraction.value_types import shares_of_shapes
from analysis.selector_files.definition import Field

NO_KEY = "its JMESPath finds nothing in the JSON"
_VALUES_SAMPLED = 200


@dataclass(frozen=True)
class ExtractedValues:
    """What one field gave on one page."""

    values: tuple[str, ...]
    found: int  # The elements that its selector found, before its ending and any further steps.
    rows: int | None  # For a nested field, how many rows it was sought in.
    setting: str = ""  # The tags and names around its first element.
    label: str = ""  # The words just before that element.
    fault: str = ""  # Why the steps after the selector gave nothing.
    filled_rows: int | None = None  # The rows in which it gave a value that is not empty.
    implied_rows: int = 0  # For a field that is not nested, the rows of the list that it reads.

    @cached_property
    def shapes(self) -> Counter[str]:
        return shares_of_shapes(self.values[:_VALUES_SAMPLED])

    @property
    def fill(self) -> tuple[int, int]:
        """The rows that have a value, and all the rows."""
        return self.filled_rows or 0, self.rows or self.implied_rows


def after_regex(field: Field, values: list[str]) -> tuple[list[str], str]:
    """With the fault, if it leaves none."""
    if not field.regex or not values:
        return values, ""
    pattern = re.compile(field.regex)
    kept = [
        found[1 if pattern.groups else 0] or "" for value in values for found in pattern.finditer(value) if found[0]
    ]
    return kept, "" if kept else "its regular expression matches nothing in what the selector finds"
