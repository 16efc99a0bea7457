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
from analysis.base.plain_text import one_line
from analysis.dom.class_names import names_of
from analysis.dom.html_parser import charset_of
from analysis.extraction.document import Document
from analysis.extraction.engines import EngineName
from analysis.extraction.selector import Selector
from analysis.wrappers.definition import Field, Wrapper

_SETTING_LEVELS = 4
_LONGEST_LABEL = 40


@dataclass(frozen=True)
class ExtractedValues:
    """What one field gave on one page."""

    values: tuple[str, ...]
    found: int  # The elements that its selector found, before any further steps.
    rows: int | None  # For a nested field, how many rows it was sought in.
    setting: str = ""  # The tags and names around its first element.
    label: str = ""  # The words just before that element.
    fault: str = ""  # Why the steps after the selector gave nothing.


def document_of(page_input: PageInput, engine: EngineName) -> Document:
    return _document(page_input.body or b"", engine, charset_of(page_input.content_type))


_document = lru_cache(maxsize=3)(Document)


def read_fields(wrapper: Wrapper, page_input: PageInput) -> dict[str, ExtractedValues]:
    """By each field's path."""
    document = document_of(page_input, wrapper.engine)
    extracted_fields: dict[str, ExtractedValues] = {}
    pending: list[tuple[Field, list[Any] | None]] = [(field, None) for field in wrapper.fields]
    for field, rows in pending:
        selector = Selector.read(field.selector)
        elements = [element for row in ([None] if rows is None else rows) for element in document.find(selector, row)]
        values, fault = _values(document, field, elements)
        place = (_setting(document, elements[0]), _label(document, elements[0])) if elements else ("", "")
        extracted_fields[field.path] = ExtractedValues(
            tuple(values), len(elements), None if rows is None else len(rows), *place, fault
        )
        pending += [(inner, elements) for inner in field.fields]
    return {field.path: extracted_fields[field.path] for field in wrapper.walk()}


def extract(wrapper: Wrapper, page_input: PageInput) -> dict[str, Any]:
    """Each field's values as a list. A field with nested ones gives a record for each row."""
    document = document_of(page_input, wrapper.engine)

    def record(fields: tuple[Field, ...], row: Any) -> dict[str, Any]:
        found = {field: document.find(Selector.read(field.selector), row) for field in fields}
        return {
            field.name: [record(field.fields, inner) for inner in elements]
            if field.fields
            else _values(document, field, elements)[0]
            for field, elements in found.items()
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


def _values(document: Document, field: Field, elements: list[Any]) -> tuple[list[str], str]:
    selector = Selector.read(field.selector)
    values = [document.value(selector, element) for element in elements]
    # In Scrapy, a pattern that follows a bare selector sees the element's markup.
    if field.regex and not selector.ending and not any(re.search(field.regex, value) for value in values):
        values = [document.engine.markup(element) for element in elements]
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


def _ancestry(document: Document, element: Any) -> list[Any]:
    found = [element]
    while len(found) < _SETTING_LEVELS and (parent := document.engine.parent(found[-1])) is not None:
        found.append(parent)
    return found


def _setting(document: Document, element: Any) -> str:
    steps = [(step.tag, document.engine.attributes(step)) for step in _ancestry(document, element)]
    return " ".join(
        tag + "".join(names_of(own.get("id", ""), own.get("class", ""))[:2]) for tag, own in steps if tag != "body"
    )


def _column_heading(document: Document, ancestry: list[Any]) -> str:
    cell = next((step for step in ancestry[:3] if step.tag == "td"), None)
    if cell is None or (row := document.engine.parent(cell)) is None:
        return ""
    place = [part for part in document.engine.contents(row) if not isinstance(part, str)].index(cell) + 1
    found = document.find(Selector("xpath", f"((./ancestor::table[1]//tr)[1][not(td)]/th)[{place}]"), row)
    return " ".join(document.engine.text(found[0]).split())[:_LONGEST_LABEL] if found else ""


def _label(document: Document, element: Any) -> str:
    ancestry = _ancestry(document, element)
    if heading := _column_heading(document, ancestry):
        return heading
    for inner, parent in islice(pairwise(ancestry), 2):
        before = []
        for part in document.engine.contents(parent):
            if not isinstance(part, str) and part == inner:
                break
            before.append(part)
        for part in reversed(before[-4:]):
            if text := " ".join((part if isinstance(part, str) else document.engine.text(part)).split()):
                return text if len(text) <= _LONGEST_LABEL and not any(map(str.isdigit, text)) else ""
    return ""
