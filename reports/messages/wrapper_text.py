"""How fields stand, and their repairs, in words and as records."""

from itertools import zip_longest
from typing import Any

from analysis.base.plain_text import one_line
from analysis.selector_files.definition import Field, Wrapper
from analysis.selector_files.field_checks import FieldState, States, field_status

FIELD_COLUMNS = ("page", "field", "selector", "status", "count", "values", "problem", "repair", "repair_values")
STILL_WORKS = "still works"
REPAIR = "Repair: "
_VERDICTS = {
    "gone": "No repair: what it read seems to be gone from the page.",
    "unsure": "No repair is sure enough to offer.",
    "ok": "It still finds its elements. If their values are right, `wrapper accept WRAPPER FIELD` says so.",
}


def repair_lines(wrapper: Wrapper, field: Field, states: States) -> tuple[str, ...]:
    """For a broken field: its repair with the values side by side, and the repairs of the fields nested in it."""
    lines = _own_lines(states[wrapper.name, field.path])
    for inner in wrapper.walk():
        if (
            field in wrapper.above(inner)
            and (state := states.get((wrapper.name, inner.path)))
            and (found := state.repair)
        ):
            pairs = ", ".join(_side_by_side(found.old_values[:1], found.new_values[:1]))
            outcome = f"{inner.selector} becomes {found.selector} ({pairs})" if found.selector else found.status
            lines.append(f"{inner.path}: {outcome}")
    return tuple(lines)


def status_line(wrappers: list[Wrapper], states: States) -> str:
    """Say which files of selectors still work, for the alert of a major change."""
    parts = []
    for wrapper in wrappers:
        broken = [path for (name, path), state in states.items() if name == wrapper.name and state.problem]
        parts.append(f"{wrapper.name} is broken ({', '.join(broken)})" if broken else f"{wrapper.name} {STILL_WORKS}")
    return f"Wrappers: {'; '.join(parts)}."


def field_rows(page: str, wrapper: Wrapper, states: States) -> list[dict[str, Any]]:
    records = []
    for field in wrapper.walk():
        state = states[wrapper.name, field.path]
        status = field_status(wrapper, field, states)
        repair = (state.repair.selector, state.repair.new_values) if state.repair else (None, [])
        values = page, field.path, field.selector, status, state.count, state.values, state.problem, *repair
        records.append(dict(zip(FIELD_COLUMNS, values, strict=True)))
    return records


def _own_lines(state: FieldState) -> list[str]:
    found = state.repair
    lines = [f"It now gives: {_quoted(state.values)}"] if any(state.values) else []
    if found is None:
        return lines
    if not found.selector:
        before = [f"It gave: {_quoted(found.old_values)}"] if found.old_values else []
        return [*before, *lines, _VERDICTS[found.status], *(f"Candidate: {one}" for one in found.candidates)]
    lines += [
        REPAIR + found.selector,
        *(f"Old and new value: {pair}" for pair in _side_by_side(found.old_values, found.new_values)),
    ]
    if found.confidence is not None:
        lines.append(f"Confidence: {found.confidence:.0%}" + f" ({'; '.join(found.reasons)})" * bool(found.reasons))
    lines.append(f"It was run on: {', '.join(['this capture', *found.passed])}")
    return [*lines, f"It finds nothing on: {', '.join(found.failed)}"] if found.failed else lines


def _side_by_side(old: list[str], new: list[str]) -> list[str]:
    return [f"{_quoted([was])} → {_quoted([now])}" for was, now in zip_longest(old, new, fillvalue="")]


def _quoted(values: list[str]) -> str:
    return ", ".join(f"“{one_line(value, 60)}”" for value in values)
