"""Runs a wrapper on a page."""

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any

from analysis.base.errors import InputError
from analysis.base.format_names import sniff_format
from analysis.base.page_input import PageInput
from analysis.base.plain_text import spaced
from analysis.dom.class_names import names_of
from analysis.extraction.document import Document
from analysis.extraction.engines import EngineName, Namespaces, as_parsel_gives, contents, whole_text
from analysis.extraction.json_values import check_jmespath, embedded_json, json_values
from analysis.extraction.matches import Match, found_by_finder
from analysis.extraction.selector import Selector
from analysis.selector_files.definition import Field, SelectorFile
from analysis.selector_files.implied_rows import implied_rows
from analysis.selector_files.json_fields import json_of, read_json_field
from analysis.selector_files.readings import NO_KEY, ExtractedValues, after_regex

_SETTING_LEVELS = 4
_MOST_SETTINGS = 200
_LONGEST_LABEL = 40


def document_of(page_input: PageInput, engine: EngineName, namespaces: Namespaces = ()) -> Document:
    return _document(page_input.body or b"", engine, page_input.content_type, namespaces)


_document = lru_cache(maxsize=3)(Document)


def is_xml(page_input: PageInput) -> bool:
    return sniff_format(page_input.body or b"", page_input.content_type) == "xml"


def read_fields(
    file: SelectorFile, page_input: PageInput, faults: Mapping[str, str] | None = None
) -> dict[str, ExtractedValues]:
    """Return each field's values by its path. One in `faults` is not run, and has that fault."""
    extracted_fields: dict[str, ExtractedValues] = {}
    pending: list[tuple[Field, list[Any] | None]] = [(field, None) for field in file.fields]
    for field, rows in pending:
        elements: list[Any] = []
        if faults and field.path in faults:
            sought_in = None if rows is None else len(rows)
            extracted = ExtractedValues((), 0, sought_in, fault=faults[field.path], per_row=(0,) * (sought_in or 0))
        else:
            extracted, elements = _read(file, field, page_input, rows)
        extracted_fields[field.path] = extracted
        pending += [(inner, elements) for inner in field.fields]
    return {field.path: extracted_fields[field.path] for field in file.walk()}


def extract(file: SelectorFile, page_input: PageInput) -> dict[str, Any]:
    """Return each field's values as a list. A field with nested ones gives a record for each row."""

    def record(fields: tuple[Field, ...], rows: list[Any] | None) -> dict[str, Any]:
        read = {field: _read(file, field, page_input, rows) for field in fields}
        return {
            field.name: [record(field.fields, [row]) for row in elements] if field.fields else list(extracted.values)
            for field, (extracted, elements) in read.items()
        }

    return record(file.fields, None)


def scopes_of(file: SelectorFile, field: Field, page_input: PageInput) -> list[Any]:
    """Return what the field is run on: its rows, or else the whole page."""
    rows = None
    for outer in file.above(field):
        rows = _read(file, outer, page_input, rows)[1]
    if field.own_jmespath:
        return _json_scopes(page_input, rows)
    return [document_of(page_input, file.engine, file.namespaces).engine.root] if rows is None else rows


def settings_of(file: SelectorFile, field: Field, page_input: PageInput) -> set[str]:
    """Return the tags and names around each of the elements of a field that is not nested."""
    return set(map(_setting, _read(file, field, page_input, None)[1][:_MOST_SETTINGS]))


def check_field(field: Field, engine: EngineName) -> None:
    """Raises InputError if a step is not valid."""
    if not field.own_jmespath:
        _document(b"<p>a</p>", engine, None, ()).find(Selector.read(field.selector))
    elif any(not inner.own_jmespath for inner in field.fields):
        raise InputError("its rows are JSON, so each field in it needs a `jmespath` and no `selector`.")
    try:
        re.compile(field.regex or "")
    except (re.error, RecursionError, OverflowError) as error:
        raise InputError(f"{field.regex!r} is not a regular expression: {error}. Correct it.") from None
    check_jmespath(field.own_jmespath or field.jmespath or "@")


def _read(
    file: SelectorFile, field: Field, page_input: PageInput, rows: list[Any] | None
) -> tuple[ExtractedValues, list[Any]]:
    """Return the field's values, and its elements, which are the rows of the fields that are nested in it."""
    if field.own_jmespath:
        return read_json_field(field, _json_scopes(page_input, rows), is_nested=rows is not None)
    document, selector = document_of(page_input, file.engine, file.namespaces), Selector.read(field.selector)
    by_row = [document.matches(selector, row) for row in ([None] if rows is None else rows)]
    elements_by_row = list(map(_elements, by_row))
    elements = [element for in_row in elements_by_row for element in in_row]
    values, fault = _values(field, [match for matches in by_row for match in matches])
    setting, label = (_setting(elements[0]), _label(document, elements[0])) if elements else ("", "")
    matched = len(elements or _unread(document, selector, rows))
    if rows is None:
        implied = implied_rows(elements)
        in_list = len(implied), sum(element is not None for element in implied)
        return ExtractedValues(tuple(values), matched, None, setting, label, fault, (), *in_list), elements
    per_row = tuple(map(len, elements_by_row if field.fields else by_row))
    if (field.regex or field.jmespath) and not field.fields:
        values_by_row = [_values(field, matches)[0] for matches in by_row]
        values, per_row = [value for in_row in values_by_row for value in in_row], tuple(map(len, values_by_row))
    return ExtractedValues(tuple(values), matched, len(rows), setting, label, fault, per_row), elements


def _json_scopes(page_input: PageInput, rows: list[Any] | None) -> list[Any]:
    if rows is None:
        return json_of(page_input)
    return embedded_json(list(map(whole_text, rows))) if rows and hasattr(rows[0], "tag") else rows


def _unread(document: Document, selector: Selector, rows: list[Any] | None) -> list[Any]:
    scopes = [document.engine.root] if rows is None else rows
    return [element for row in scopes if selector.ending for element in found_by_finder(document.engine, selector, row)]


def _elements(matches: list[Match]) -> list[Any]:
    return list(dict.fromkeys(match.native for match in matches))


def _values(field: Field, matches: list[Match]) -> tuple[list[str], str]:
    values = [match.value for match in matches]
    # In Scrapy, a pattern that follows a bare selector sees the element's markup.
    if field.regex and not any(re.search(field.regex, value) for value in values):
        values = [as_parsel_gives(match.native) if match.is_element else match.value for match in matches]
    values, fault = after_regex(field, values)
    if not field.jmespath or not values:
        return values, fault
    held = embedded_json(values)
    values = [value for data in held for value in json_values(field.jmespath, data)]
    return values, "" if values else NO_KEY if held else "what the selector finds is not JSON"


def _ancestry(element: Any) -> list[Any]:
    chain = [element]
    while len(chain) < _SETTING_LEVELS and (parent := chain[-1].getparent()) is not None:
        chain.append(parent)
    return chain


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
    headings = document.find(Selector("xpath", f"((./ancestor::table[1]//tr)[1][not(td)]/th)[{place}]"), row)
    return whole_text(headings[0])[:_LONGEST_LABEL] if headings else ""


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
