"""Runs a wrapper on a page."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from analysis.base.errors import InputError
from analysis.base.page_input import PageInput
from analysis.base.plain_text import one_line, spaced
from analysis.dom.class_names import names_of
from analysis.extraction.document import Document
from analysis.extraction.engines import EngineName, as_parsel_gives, contents, whole_text
from analysis.extraction.matches import Match, found_by_finder
from analysis.extraction.selector import Selector
from analysis.wrappers.definition import Field, Wrapper
from analysis.wrappers.implied_rows import implied_rows

_SETTING_LEVELS = 4
_LONGEST_LABEL = 40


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

    @property
    def fill(self) -> tuple[int, int]:
        """The rows that have a value, and all the rows."""
        return self.filled_rows or 0, self.rows or self.implied_rows


def document_of(page_input: PageInput, engine: EngineName) -> Document:
    return _document(page_input.body or b"", engine, page_input.content_type)


_document = lru_cache(maxsize=3)(Document)


def read_fields(wrapper: Wrapper, page_input: PageInput) -> dict[str, ExtractedValues]:
    """By each field's path."""
    document = document_of(page_input, wrapper.engine)
    extracted_fields: dict[str, ExtractedValues] = {}
    pending: list[tuple[Field, list[Any] | None]] = [(field, None) for field in wrapper.fields]
    for field, rows in pending:
        selector = Selector.read(field.selector)
        by_row = [document.matches(selector, row) for row in ([None] if rows is None else rows)]
        elements = [element for matches in by_row for element in _elements(matches)]
        values, fault = _values(field, [match for matches in by_row for match in matches])
        listed = _by_implied_row(by_row[0]) if rows is None else by_row
        filled = sum(bool(matches) if field.fields else any(_values(field, matches)[0]) for matches in listed)
        place = (_setting(elements[0]), _label(document, elements[0])) if elements else ("", "")
        extracted_fields[field.path] = ExtractedValues(
            tuple(values),
            len(elements or _unread(document, selector, rows)),
            None if rows is None else len(rows),
            *place,
            fault,
            filled,
            len(listed) if rows is None else 0,
        )
        pending += [(inner, elements) for inner in field.fields]
    return {field.path: extracted_fields[field.path] for field in wrapper.walk()}


def extract(wrapper: Wrapper, page_input: PageInput) -> dict[str, Any]:
    """Each field's values as a list. A field with nested ones gives a record for each row."""
    document = document_of(page_input, wrapper.engine)

    def record(fields: tuple[Field, ...], row: Any) -> dict[str, Any]:
        found = {field: document.matches(Selector.read(field.selector), row) for field in fields}
        return {
            field.name: [record(field.fields, inner) for inner in _elements(matches)]
            if field.fields
            else _values(field, matches)[0]
            for field, matches in found.items()
        }

    return record(wrapper.fields, None)


def check_field(field: Field, engine: EngineName) -> None:
    """Raises InputError if a step is not valid."""
    _document(b"<p>a</p>", engine, None).find(Selector.read(field.selector))
    try:
        re.compile(field.regex or "")
    except (re.error, RecursionError, OverflowError) as error:
        raise InputError(f"{field.regex!r} is not a regular expression: {error}. Correct it.") from None
    try:
        jmespath.compile(field.jmespath or "@")
    except (JMESPathError, RecursionError) as error:
        raise InputError(f"{field.jmespath!r} is not JMESPath: {one_line(str(error), 200)}. Correct it.") from None


def _unread(document: Document, selector: Selector, rows: list[Any] | None) -> list[Any]:
    scopes = [document.engine.root] if rows is None else rows
    return [found for row in scopes if selector.ending for found in found_by_finder(document.engine, selector, row)]


def _by_implied_row(matches: list[Match]) -> list[list[Match]]:
    by_element: dict[Any, list[Match]] = {}
    for match in matches:
        by_element.setdefault(match.native, []).append(match)
    return [by_element.get(element, []) for element in implied_rows(list(by_element))]


def _elements(matches: list[Match]) -> list[Any]:
    return list(dict.fromkeys(match.native for match in matches))


def _values(field: Field, matches: list[Match]) -> tuple[list[str], str]:
    values = [match.value for match in matches]
    # In Scrapy, a pattern that follows a bare selector sees the element's markup.
    if field.regex and not any(re.search(field.regex, value) for value in values):
        values = [as_parsel_gives(match.native) if match.is_element else match.value for match in matches]
    if field.regex and values:
        pattern = re.compile(field.regex)
        values = [
            found[1 if pattern.groups else 0] or "" for value in values for found in pattern.finditer(value) if found[0]
        ]
        if not values:
            return [], "its regular expression matches nothing in what the selector finds"
    return _from_json(field.jmespath, values) if field.jmespath and values else (values, "")


def _from_json(expression: str, texts: list[str]) -> tuple[list[str], str]:
    values, fault = [], "what the selector finds is not JSON"
    for text in texts:
        try:
            data = json.loads(text, strict=False)
            fault = "its JMESPath finds nothing in the JSON"
            found = jmespath.search(expression, data)
        except (ValueError, RecursionError):
            continue
        items = found if isinstance(found, list) else [found]
        values += [item if isinstance(item, str) else json.dumps(item) for item in items if item is not None]
    return values, "" if values else fault


def _ancestry(element: Any) -> list[Any]:
    found = [element]
    while len(found) < _SETTING_LEVELS and (parent := found[-1].getparent()) is not None:
        found.append(parent)
    return found


def _setting(element: Any) -> str:
    steps = [(step.tag, step.attrib) for step in _ancestry(element)]
    return " ".join(
        tag + "".join(names_of(own.get("id", ""), own.get("class", ""))[:2]) for tag, own in steps if tag != "body"
    )


def _column_heading(document: Document, ancestry: list[Any]) -> str:
    cell = next((step for step in ancestry[:3] if step.tag == "td"), None)
    if cell is None or (row := cell.getparent()) is None:
        return ""
    place = [part for part in contents(row) if not isinstance(part, str)].index(cell) + 1
    found = document.find(Selector("xpath", f"((./ancestor::table[1]//tr)[1][not(td)]/th)[{place}]"), row)
    return whole_text(found[0])[:_LONGEST_LABEL] if found else ""


def _label(document: Document, element: Any) -> str:
    ancestry = _ancestry(element)
    if heading := _column_heading(document, ancestry):
        return heading
    for inner, parent in islice(pairwise(ancestry), 2):
        before = []
        for part in contents(parent):
            if not isinstance(part, str) and part == inner:
                break
            before.append(part)
        for part in reversed(before[-4:]):
            if text := spaced([part]) if isinstance(part, str) else whole_text(part):
                return text if len(text) <= _LONGEST_LABEL and not any(map(str.isdigit, text)) else ""
    return ""
