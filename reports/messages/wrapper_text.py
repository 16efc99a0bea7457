"""How the fields of a file of selectors stand, and their repairs, in words and as records."""

from itertools import zip_longest
from typing import Any

from analysis.base.plain_text import one_line
from analysis.selector_files.definition import Field, SelectorFile
from analysis.selector_files.field_states import FieldState, PageFields

FIELD_COLUMNS = ("page", "field", "selector", "status", "count", "values", "problem", "repair", "repair_values")
_VERDICTS = {
    "gone": "No repair: what it read seems to be gone from the page.",
    "unsure": "No repair is sure enough to offer.",
    "ok": "It still finds its elements. If their values are right, `wrapper accept WRAPPER FIELD` says so.",
    "empty": "No repair: the list that it reads is there, and empty.",
}


def repair_lines(selectors: SelectorFile, field: Field, page: PageFields) -> list[str]:
    """Return a broken field's repair with the values side by side, and the repairs of the fields nested in it."""
    lines = _own_lines(page.fields[field.path])
    for inner in selectors.walk():
        if field in selectors.above(inner) and (state := page.fields.get(inner.path)) and (repair := state.repair):
            pairs = ", ".join(_side_by_side(repair.old_values[:1], repair.new_values[:1]))
            outcome = f"{inner.selector} becomes {repair.selector} ({pairs})" if repair.selector else repair.status
            lines.append(f"{inner.path}: {outcome}")
    return lines


def field_rows(name: str, selectors: SelectorFile, page: PageFields) -> list[dict[str, Any]]:
    """Return a record for each field on the page of that name."""
    records = []
    for field in selectors.walk():
        state, status = page.fields.get(field.path), page.status_of(selectors, field)
        read = (state.reading.count, list(state.reading.values), state.problem) if state else (0, [], None)
        repair = (state.repair.selector, state.repair.new_values) if state and state.repair else (None, [])
        records.append(
            dict(zip(FIELD_COLUMNS, (name, field.path, field.selector, status, *read, *repair), strict=True))
        )
    return records


def _own_lines(state: FieldState) -> list[str]:
    repair, values = state.repair, list(state.reading.values)
    lines = [f"It now gives: {_quoted(values)}"] if any(values) else []
    if repair is None:
        return lines
    if not repair.selector:
        before = [f"It gave: {_quoted(repair.old_values)}"] if repair.old_values else []
        return [*before, *lines, _VERDICTS[repair.status], *(f"Candidate: {text}" for text in repair.candidates)]
    lines.append(f"Repair: {repair.selector}")
    lines += [f"Old and new value: {pair}" for pair in _side_by_side(repair.old_values, repair.new_values)]
    if repair.confidence is not None:
        reasons = f" ({'; '.join(repair.reasons)})" if repair.reasons else ""
        lines.append(f"Confidence: {repair.confidence:.0%}{reasons}")
    return [*lines, f"It finds nothing on: {', '.join(repair.failed)}"] if repair.failed else lines


def _side_by_side(old: list[str], new: list[str]) -> list[str]:
    return [f"{_quoted([was])} → {_quoted([now])}" for was, now in zip_longest(old, new, fillvalue="")]


def _quoted(values: list[str]) -> str:
    return ", ".join(f"“{one_line(value, 60)}”" for value in values)
