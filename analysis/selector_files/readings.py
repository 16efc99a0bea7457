"""What a field gave on a page."""

import re
from dataclasses import dataclass

from analysis.selector_files.definition import Field

NO_KEY = "its JMESPath finds nothing in the JSON"


@dataclass(frozen=True)
class ExtractedValues:
    """What one field gave on one page."""

    values: tuple[str, ...]
    found: int  # The elements that its selector found, before its ending and any further steps.
    rows: int | None  # For a nested field, how many rows it was sought in.
    setting: str = ""  # The tags and names around its first element.
    label: str = ""  # The words just before that element.
    fault: str = ""  # Why the steps after the selector gave nothing.
    per_row: tuple[int, ...] = ()  # For a nested field, how many of its values each of those rows has.
    # For a field that is not nested, the rows of the list that it reads, and those of them in which it matches.
    implied_rows: int = 0
    matched_rows: int = 0


def after_regex(field: Field, values: list[str]) -> tuple[list[str], str]:
    """Return what the field's regular expression keeps, with the fault if that is nothing."""
    if not field.regex or not values:
        return values, ""
    pattern = re.compile(field.regex)
    kept = [
        match[1 if pattern.groups else 0] or "" for value in values for match in pattern.finditer(value) if match[0]
    ]
    return kept, "" if kept else "its regular expression matches nothing in what the selector finds"
