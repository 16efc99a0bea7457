"""Reads the fields that are a JMESPath with no selector."""

import re
from functools import lru_cache
from typing import Any

from analysis.base.outages import UnreadableError
from analysis.base.page_input import PageInput
from analysis.dom.json_parser import Lines, parse_json
from analysis.extraction.json_values import as_text, json_items, search
from analysis.selector_files.definition import Field
from analysis.selector_files.readings import ExtractedValues, after_regex

# A list, and the keys that are read from each of its items.
_PROJECTION = re.compile(r'([^|(){}]*)(\[\*?\])((?:\.(?:\w+|"[^"]*"))*)')


def json_of(page_input: PageInput) -> list[Any]:
    """The page's one value, or nothing if it is not JSON."""
    return _parsed(page_input.body or b"", page_input.content_type)


def read_json_field(field: Field, scopes: list[Any], *, is_nested: bool) -> tuple[ExtractedValues, list[Any]]:
    """Return the field's values, and its items, which are the rows of the fields that are nested in it."""
    expression = field.own_jmespath or ""
    by_scope = [json_items(expression, scope) for scope in scopes]
    items = [item for in_scope in by_scope for item in in_scope]
    values, fault = json_field_values(field, items)
    setting = " ".join(sorted({"record" if isinstance(item, dict | list) else "value" for item in items}))
    if is_nested:
        per_row = (len(in_scope if field.fields else json_field_values(field, in_scope)[0]) for in_scope in by_scope)
        return ExtractedValues(tuple(values), len(items), len(scopes), setting, "", fault, tuple(per_row)), items
    projection = _PROJECTION.fullmatch(expression)
    rows = search(projection[1] + projection[2], scopes[0]) if projection and scopes else None
    if rows == []:
        return ExtractedValues((), 0, 0), []
    implied = len(rows) if projection and projection[3] and isinstance(rows, list) and values else 0
    fault = fault if scopes else "the page is not JSON"
    matched = min(len(values), implied)
    return ExtractedValues(tuple(values), len(items), None, setting, "", fault, (), implied, matched), items


def json_field_values(field: Field, items: list[Any]) -> tuple[list[str], str]:
    return after_regex(field, list(map(as_text, items)))


@lru_cache(maxsize=3)
def _parsed(body: bytes, content_type: str | None) -> list[Any]:
    try:
        data = parse_json(body, content_type)
    except UnreadableError:
        return []
    return [list(data) if isinstance(data, Lines) else data]
