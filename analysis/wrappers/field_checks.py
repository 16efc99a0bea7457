"""Whether each field of a wrapper is broken on a capture."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from analysis.base.plain_text import one_line
from analysis.repair.repairer import Status
from analysis.wrappers.definition import Field, Wrapper
from analysis.wrappers.expectations import Expectation
from analysis.wrappers.extractor import ExtractedValues
from analysis.wrappers.field_repair import VALUES_SHOWN, FieldRepair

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


# By the wrapper's name and the field's path.
States = dict[tuple[str, str], FieldState]
# Looks for the field on the capture, from the last one on which it worked. It is costly, so it is called on suspicion.
FieldRepairer = Callable[[Field, FieldState], FieldRepair | None]


def field_status(wrapper: Wrapper, one: Field, states: States) -> str:
    """A field inside broken rows is unchecked, as there was nothing to run it on."""
    state = states[wrapper.name, one.path]
    if state.problem:
        return "broken"
    outer = (states.get((wrapper.name, rows.path)) for rows in wrapper.above(one))
    if any(rows and rows.problem for rows in outer):
        return "unchecked"
    return "ok" if state.count else "absent"


def updated_state(state: FieldState, extracted: ExtractedValues, capture_id: int) -> FieldState:
    worked_id = state.worked_id if state.expectation.is_missing(extracted) else capture_id
    return replace(state, expectation=state.expectation.after(extracted), worked_id=worked_id)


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
        if any(after[outer.path].problem for outer in wrapper.above(one)):
            # The rows' incident covers it, but its repair must be ready along with theirs.
            state = replace(state, problem=None, repair=repairer(one, state))
        elif extracted.rows == 0:
            state = replace(state, problem=None, repair=None)
        elif state.checked_id != capture_id and state.expectation.is_missing(extracted):
            state = _without_values(one, state, extracted, repairer, redesigned)
        elif state.checked_id != capture_id:
            state = _with_values(one, state, extracted, repairer, capture_id)
        values = [one_line(value, 80) for value in extracted.values[:VALUES_SHOWN]]
        after[one.path] = replace(state, checked_id=capture_id, values=values, count=len(extracted.values))
    return after


def _without_values(
    one: Field, state: FieldState, extracted: ExtractedValues, repairer: FieldRepairer, redesigned: bool
) -> FieldState:
    excused = one.optional or state.expectation.may_be_absent()
    # Even an excused absence is a break if it comes with a redesign, and the field is there to be found.
    sought = not extracted.fault and (not excused or redesigned or state.problem)
    found = repairer(one, state) if sought else None
    if found and found.selector:
        return replace(state, problem=_lack(extracted), repair=found)
    # If it is only away, its return will teach that it can be.
    learned = state.expectation.after(extracted)
    return replace(
        state, expectation=learned, problem=None if excused else _lack(extracted), repair=None if excused else found
    )


def _with_values(
    one: Field, state: FieldState, extracted: ExtractedValues, repairer: FieldRepairer, capture_id: int
) -> FieldState:
    shortfall = state.expectation.shortfall(extracted)
    found = repairer(one, state) if shortfall or state.expectation.is_elsewhere(extracted) else None
    # Doubt is enough when the label that it always had is another.
    excused = (Status.OK,) if state.expectation.has_other_label(extracted) else (Status.OK, Status.UNSURE)
    if shortfall or (found and found.status not in excused):
        return replace(state, problem=shortfall or "it matches another element than before", repair=found)
    return replace(updated_state(state, extracted, capture_id), problem=None, repair=None)


def _lack(extracted: ExtractedValues) -> str:
    return extracted.fault or ("its value is empty" if extracted.found else NOTHING)
