"""Values as a list holds them. What was typed is tidied, so text that must stay exact is a JSON string."""

import json
from contextlib import suppress

from analysis.base.plain_text import one_line
from monitor.lists.entries import trimmed
from reports.data.csv_cells import safe_cell

# In YAML and JSON only these are tidied.
LABELS = ("name", "site", "owner")


def to_text(text: str) -> str:
    is_plain = text == _tidied(one_line(text)) and not text.startswith(("'", '"'))
    return text if is_plain else json.dumps(text)


def from_text(typed: str) -> str:
    if (text := _tidied(typed)).startswith('"'):
        with suppress(ValueError):
            return str(json.loads(text))
    return text


def to_cell(value: object) -> str:
    """Safe to open in a spreadsheet."""
    if value is None or value in ([], {}):
        return ""
    if isinstance(value, str):
        return safe_cell(to_text(value))
    return json.dumps(value, ensure_ascii=False).replace("\xa0", r"\u00a0")


def from_cell(cell: str) -> str:
    text = trimmed(cell)
    return text[1:] if text.startswith("'") and safe_cell(text[1:]) == text else from_text(text)


def _tidied(text: str) -> str:
    return trimmed(text).replace("\xa0", " ")
