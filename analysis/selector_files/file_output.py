"""What a file of selectors gives on a page, in the form in which any wrapper's run is judged."""

from collections.abc import Mapping
from itertools import chain, repeat
from typing import Any

from analysis.base.page_input import PageInput
from analysis.base.plain_text import one_line
from analysis.items.field_readings import NOTHING, FieldReading
from analysis.items.output import Item, ScraperOutput
from analysis.selector_files.definition import Field, SelectorFile
from analysis.selector_files.extractor import read_fields
from analysis.selector_files.readings import NO_KEY, ExtractedValues

VALUES_SHOWN = 3

_Extracted = Mapping[str, ExtractedValues]


def run_selectors(selectors: SelectorFile, page: PageInput, faults: Mapping[str, str] | None = None) -> ScraperOutput:
    """Read the page. The fields in `faults` are not run, and have that fault in the place of their values."""
    return output_of(selectors, read_fields(selectors, page, faults))


def output_of(selectors: SelectorFile, extracted: _Extracted) -> ScraperOutput:
    """Return one list for each outermost field, and items that have the lists side by side."""
    readings = {field.path: _reading(selectors, field, extracted[field.path]) for field in selectors.walk()}
    lists, columns = {}, []
    for field in selectors.fields:
        own = extracted[field.path]
        entries: list[Any] = _rows(field, extracted) if field.fields else [value or None for value in own.values]
        # The rows of its list in which it found nothing count too, so that it has a fill rate.
        unmatched = [None] * (own.implied_rows - own.matched_rows)
        own_readings = {path: reading for path, reading in readings.items() if path.partition(".")[0] == field.path}
        lists[field.path] = ScraperOutput([{field.path: entry} for entry in entries + unmatched], readings=own_readings)
        columns.append([_columns_of(field, entry) for entry in entries] or [_columns_of(field, None)])
    has_values = any(any(values.values) for values in extracted.values())
    return ScraperOutput(_side_by_side(columns) if has_values else [], lists=lists, readings=readings)


def is_missing(field: Field, extracted: ExtractedValues) -> bool:
    """Tell whether the field has no value. Rows need no text of their own, as their fields may read attributes."""
    return not (extracted.values if field.fields else any(extracted.values))


def first_values(extracted: ExtractedValues) -> list[str]:
    return [one_line(value, 80) for value in extracted.values[:VALUES_SHOWN]]


def _reading(selectors: SelectorFile, field: Field, extracted: ExtractedValues) -> FieldReading:
    lack = None
    if is_missing(field, extracted) and extracted.rows != 0:
        lack = extracted.fault or ("its value is empty" if extracted.found else NOTHING)
    return FieldReading(
        key=selectors.key_of(field),
        selector=field.selector,
        is_optional=field.optional,
        count=len(extracted.values),
        values=tuple(first_values(extracted)),
        rows=sum(map(bool, extracted.per_row)) if "." in field.path else None,
        lack=lack,
        has_fault=extracted.fault not in ("", NO_KEY),
        label=extracted.label,
        setting=extracted.setting,
    )


def _rows(field: Field, extracted: _Extracted) -> list[Item]:
    """Return a record for each of the field's rows, over the whole page."""
    rows: list[Item] = [{} for _ in extracted[field.fields[0].path].per_row]
    for inner in field.fields:
        own = extracted[inner.path]
        entries = iter(_rows(inner, extracted) if inner.fields else own.values)
        for row, number in zip(rows, own.per_row, strict=True):
            taken = [next(entries) for _ in range(number)]
            row[inner.name] = taken if inner.fields or number > 1 else next(iter(taken), None) or None
    return rows


def _columns_of(field: Field, entry: Any) -> Item:
    if not field.fields:
        return {field.path: entry}
    return {inner.path: entry[inner.name] if entry else None for inner in field.fields}


def _side_by_side(columns: list[list[Item]]) -> list[Item]:
    """Join the lists by position. A list of one, such as a page's heading, is repeated in every item."""
    longest = max(map(len, columns))
    items: list[Item] = [{} for _ in range(longest)]
    for column in columns:
        filler = column[0] if len(column) == 1 else dict.fromkeys(column[0])
        for item, part in zip(items, chain(column, repeat(filler)), strict=False):
            item |= part
    return items
