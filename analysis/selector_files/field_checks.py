"""Whether each field of a wrapper is broken on a capture."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from analysis.base.plain_text import one_line
from analysis.repair.repairer import Status
from analysis.selector_files.definition import Field, Wrapper
from analysis.selector_files.expectations import Expectation, Symptom
from analysis.selector_files.field_repair import VALUES_SHOWN, FieldRepair
from analysis.selector_files.key_repair import EMPTY_LIST
from analysis.selector_files.readings import NO_KEY, ExtractedValues

NOTHING = "it matches nothing"


@dataclass(frozen=True)
class FieldState:
    key: str
    expectation: Expectation = field(default_factory=Expectation)
    checked_id: int | None = None
    worked_id: int | None = None  # The last capture on which it gave what it should.
    problem: str | None = None
    repair: FieldRepair | None = None
    values: list[str] = field(default_factory=list)  # The first few, on the capture that was checked.
    count: int = 0
    symptoms: list[str] = field(default_factory=list)  # All that it has shown since it broke, the present ones first.
    excused_id: int | None = None  # The capture on which its problem was called a false alarm.
    # The selectors that worked on that last capture, by their paths, if a repair for other pages has replaced them.
    worked_with: dict[str, str] = field(default_factory=dict)

    @property
    def has_values(self) -> bool:
        return any(self.values) or (self.count > 0 and bool(self.symptoms) and self.symptoms[0] != Symptom.MISSING)


# By the wrapper's name and the field's path.
States = dict[tuple[str, str], FieldState]
# Looks for the field on the capture, from the last one on which it worked. It is costly, so it is called on suspicion.
FieldRepairer = Callable[[Field, FieldState], FieldRepair | None]


def field_status(wrapper: Wrapper, one: Field, states: States) -> str:
    """A field is unchecked if its rows are missing or wrong, as there was nothing to run it on."""
    state = states[wrapper.name, one.path]
    if state.problem:
        return "broken"
    outer = (states.get((wrapper.name, rows.path)) for rows in wrapper.above(one))
    if any(rows and _is_lost(rows) for rows in outer):
        return "unchecked"
    is_blank = not one.fields and not any(state.values) and state.worked_id != state.checked_id
    return "ok" if state.count and not is_blank else "absent"


def is_missing(one: Field, extracted: ExtractedValues) -> bool:
    """Rows need no text of their own: the fields nested in them may read attributes."""
    return not (extracted.values if one.fields else any(extracted.values))


def first_values(extracted: ExtractedValues) -> list[str]:
    return [one_line(value, 80) for value in extracted.values[:VALUES_SHOWN]]


def updated_state(one: Field, state: FieldState, extracted: ExtractedValues, capture_id: int) -> FieldState:
    """After a reading that is taken as normal."""
    if is_missing(one, extracted):
        return replace(without_problem(state), expectation=state.expectation.after_absence(extracted))
    # An absence that became an incident is no sign that the field comes and goes.
    known = replace(state.expectation, absent=0) if state.problem or state.excused_id else state.expectation
    return replace(
        without_problem(state),
        expectation=known.after(extracted),
        worked_id=capture_id,
        worked_with={},
        excused_id=None,
    )


def without_problem(state: FieldState) -> FieldState:
    return replace(state, problem=None, repair=None, symptoms=[])


def accepted_state(one: Field, state: FieldState, key: str, extracted: ExtractedValues) -> FieldState:
    """With a new selector, whose reading of the checked capture is right. What it found earlier says nothing."""
    if is_missing(one, extracted):
        return replace(without_problem(state), key=key, values=first_values(extracted), count=len(extracted.values))
    known = state.expectation
    if known.shortfalls(extracted, one.optional):
        known = Expectation()
    elif known.has_other_label(extracted):
        known = replace(known, label=None)
    learned = updated_state(one, replace(state, key=key, expectation=known), extracted, state.checked_id or 0)
    return replace(learned, values=first_values(extracted), count=len(extracted.values))


def unserved_state(state: FieldState, key: str, old_selectors: dict[str, str]) -> FieldState:
    """With a new selector that is not right for this page. It is judged again, and can still be repaired."""
    return replace(state, key=key, checked_id=None, worked_with=state.worked_with or old_selectors)


def judge_fields(
    wrapper: Wrapper,
    before: dict[str, FieldState],
    extracted_fields: dict[str, ExtractedValues],
    capture_id: int,
    repairer: FieldRepairer,
    *,
    redesigned: bool = False,
) -> dict[str, FieldState]:
    after: dict[str, FieldState] = {}
    for one in wrapper.walk():
        state, extracted = before[one.path], extracted_fields[one.path]
        if any(_is_lost(after[outer.path]) for outer in wrapper.above(one)):
            state = _in_lost_rows(one, state, extracted, repairer)
        elif extracted.rows == 0:
            state = replace(state, repair=None)
        elif state.checked_id != capture_id and is_missing(one, extracted):
            state = _without_values(one, state, extracted, repairer, redesigned)
        elif state.checked_id != capture_id:
            state = _with_values(one, state, extracted, repairer, capture_id)
        after[one.path] = replace(
            state, checked_id=capture_id, values=first_values(extracted), count=len(extracted.values)
        )
    return after


def _is_lost(rows: FieldState) -> bool:
    """The rows are missing, or are others than before. If only their number is odd, their fields can be judged."""
    return bool(rows.problem) and (not rows.count or bool(rows.repair and rows.repair.selector))


def _in_lost_rows(one: Field, state: FieldState, extracted: ExtractedValues, repairer: FieldRepairer) -> FieldState:
    """The rows' incident covers it, but its repair must be ready along with theirs."""
    found = repairer(one, state)
    if extracted.rows and is_missing(one, extracted) and found and found.selector:
        return _broken(state, {Symptom.MISSING: _lack(extracted)}, found)
    return replace(state, repair=found)


def _without_values(
    one: Field, state: FieldState, extracted: ExtractedValues, repairer: FieldRepairer, redesigned: bool
) -> FieldState:
    usual = one.optional or (not state.problem and state.expectation.may_be_absent())
    by_chance = not state.problem and not extracted.fault and state.expectation.may_miss_every_row(extracted)
    # Even a usual absence is a break if it comes with a redesign, and the field is there to be found.
    sought = extracted.fault in ("", NO_KEY) and (not usual or redesigned or state.problem)
    found = repairer(one, state) if sought else None
    if found and found.status == EMPTY_LIST:
        return state
    if (found and found.selector) or not (usual or by_chance):
        return _broken(state, {Symptom.MISSING: _lack(extracted)}, found)
    return replace(without_problem(state), expectation=state.expectation.after_absence(extracted))


def _with_values(
    one: Field, state: FieldState, extracted: ExtractedValues, repairer: FieldRepairer, capture_id: int
) -> FieldState:
    shortfalls = state.expectation.shortfalls(extracted, one.optional)
    if one.fields:  # The text of a row is that of its fields, each of which is judged for itself.
        shortfalls.pop(Symptom.SHAPE, None)
    found = repairer(one, state) if shortfalls or state.expectation.is_elsewhere(extracted) else None
    # Doubt is enough when the label that it always had is another.
    excused = (Status.OK,) if state.expectation.has_other_label(extracted) else (Status.OK, Status.UNSURE)
    if not shortfalls and found and found.status not in excused:
        shortfalls = {Symptom.ELSEWHERE: "it matches another element than before"}
    return _broken(state, shortfalls, found) if shortfalls else updated_state(one, state, extracted, capture_id)


def _broken(state: FieldState, problems: dict[Symptom, str], repair: FieldRepair | None) -> FieldState:
    symptoms = list(dict.fromkeys([*(symptom.value for symptom in problems), *state.symptoms]))
    return replace(state, problem="; ".join(problems.values()), repair=repair, symptoms=symptoms)


def _lack(extracted: ExtractedValues) -> str:
    return extracted.fault or ("its value is empty" if extracted.found else NOTHING)
