"""A value as a cell of CSV that is safe in a spreadsheet, and back again without loss."""

import json
from contextlib import suppress

from analysis.words import one_line
from monitor.lists.entries import trimmed
from reports.spreadsheet import safe_cell


def to_cell(value: object) -> str:
    if value is None or value in ([], {}):
        return ""
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    is_plain = value == trimmed(one_line(value)) and not value.startswith(("'", '"'))
    return safe_cell(value) if is_plain else json.dumps(value)


def from_cell(cell: str) -> str:
    text = trimmed(cell)
    if text.startswith("'") and safe_cell(text[1:]) == text:
        return text[1:]
    if text.startswith('"'):
        with suppress(ValueError):
            return str(json.loads(text))
    return text
