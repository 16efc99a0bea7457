"""Checks a page's wrappers on one good capture."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

from analysis.base.page_input import PageInput
from analysis.base.secrets import hide_in
from analysis.repair.repairer import Status
from analysis.selector_files.definition import Field, Wrapper
from analysis.selector_files.extractor import read_fields
from analysis.selector_files.field_checks import FieldState, States, is_missing, judge_fields, without_problem
from analysis.selector_files.field_repair import FieldRepair, repair_field, values_of
from analysis.selector_files.readings import ExtractedValues
from monitor.base.page_secrets import secrets_of
from monitor.home import Home
from monitor.pages.lookup import capture_with_id, input_of, stored_input
from monitor.workers.process_pool import LimitError, run_in_sandbox
from monitor.wrappers.field_history import learned_states
from monitor.wrappers.registry import pages_of
from snapshots.tables import series
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page

_OTHER_PAGES_TRIED = 5
_RECENT_CAPTURES_TRIED = 3


def check_wrappers(
    home: Home, page: Page, wrappers: list[Wrapper], capture: Capture, states: States, *, redesigned: bool = False
) -> States:
    """The fields' states after the capture, given those before it. Nothing is written."""
    page_input = input_of(home, capture) if wrappers else None
    if page_input is None:
        return states if wrappers else {}
    checks = (_Check(home, page, wrapper, capture, page_input, redesigned) for wrapper in wrappers)
    secrets = secrets_of(page)
    return {key: _hidden_state(state, secrets) for check in checks for key, state in check.run(states).items()}


def _hidden_state(state: FieldState, secrets: dict[str, str]) -> FieldState:
    """Return the state without secrets in what it quotes from the page. The selectors have read the exact bytes."""
    repair = state.repair and FieldRepair(**hide_in(vars(state.repair), secrets, keep=("selector",)))
    return replace(state, problem=hide_in(state.problem, secrets), values=hide_in(state.values, secrets), repair=repair)


@dataclass(frozen=True)
class _Check:
    home: Home
    page: Page
    wrapper: Wrapper
    capture: Capture
    page_input: PageInput
    redesigned: bool

    def run(self, before: States) -> States:
        known = self._learned(before)
        if self._is_as_before(known):
            now = self.capture.id
            known = {
                path: replace(state, checked_id=now, worked_id=now, expectation=state.expectation.after_the_same())
                for path, state in known.items()
            }
        elif any(state.checked_id != self.capture.id for state in known.values()):
            extracted_fields = self._extracted_fields
            known = judge_fields(
                self.wrapper, known, extracted_fields, self.capture.id, self._repair, redesigned=self.redesigned
            )
            known = {one.path: self._unless_excused(one, known[one.path]) for one in self.wrapper.walk()}
        return {(self.wrapper.name, path): state for path, state in known.items()}

    def _is_as_before(self, known: dict[str, FieldState]) -> bool:
        """The same bytes give the same values, and fields that have often worked have no more to learn from them."""
        last_id = next((state.checked_id for state in known.values()), None)
        if last_id in (None, self.capture.id) or not all(
            state.worked_id == state.checked_id == last_id and not state.problem and state.expectation.is_settled
            for state in known.values()
        ):
            return False
        return self.capture.has_body_of(capture_with_id(self.home.store, last_id))

    def _learned(self, before: States) -> dict[str, FieldState]:
        """A field that is new or was edited starts from what the page's history shows of it."""
        known, new = {}, []
        for field in self.wrapper.walk():
            state, key = before.get((self.wrapper.name, field.path)), self.wrapper.key_of(field)
            if state and state.key == key:
                known[field.path] = state
            elif any(self._has_its_repair(step, before) for step in (*self.wrapper.above(field), field)):
                known[field.path] = FieldState(key)  # What the repair finds in the old markup says nothing.
            else:
                new.append(field)
        return known | (learned_states(self.home, self.wrapper, new, self.capture) if new else {})

    def _has_its_repair(self, field: Field, before: States) -> bool:
        """The selector that was on offer has been copied into the file."""
        state = before.get((self.wrapper.name, field.path))
        offered = state and state.repair and state.repair.selector
        return bool(offered and offered in field.replaced_by(offered))

    def _unless_excused(self, field: Field, state: FieldState) -> FieldState:
        """A false alarm excuses one observation: the same values, or the same page without any."""
        excused = stored_input(self.home, state.excused_id) if state.problem else None
        if excused is None:
            return state
        is_same = excused.body == self.page_input.body
        if not is_same and not is_missing(field, now := self._extracted_fields[field.path]):
            with suppress(LimitError):
                then = run_in_sandbox(self.home.limits, "selector_timeout", read_fields, self.wrapper, excused)
                is_same = then[field.path] == now
        return without_problem(state) if is_same else replace(state, excused_id=None)

    def _repair(self, field: Field, state: FieldState) -> FieldRepair | None:
        old = stored_input(self.home, state.worked_id)
        if old is None:
            return None
        worked = self.wrapper.with_selectors(state.worked_with)
        sandboxed = partial(run_in_sandbox, self.home.limits, "timeout")
        run = partial(sandboxed, repair_field, worked, field.path, old, self.page_input)
        try:
            found: FieldRepair = run({}, state.expectation.is_volatile)
            if found.selector and self._trials:
                found = run(self._trials, state.expectation.is_volatile)
            elif found.status == Status.OK and state.worked_with.get(field.path, field.selector) != field.selector:
                values = sandboxed(values_of, worked, field, self.page_input)
                reason, selector = "the earlier selector still works here", state.worked_with[field.path]
                found = replace(found, status=Status.REPAIRED, reason=reason, selector=selector, new_values=values)
        except LimitError:
            return None
        return replace(found, status=Status.OK, selector=None) if found.selector == field.selector else found

    @cached_property
    def _extracted_fields(self) -> dict[str, ExtractedValues]:
        with suppress(LimitError):
            return run_in_sandbox(self.home.limits, "selector_timeout", read_fields, self.wrapper, self.page_input)
        # One by one, so that only the field at fault is broken.
        extracted_fields: dict[str, ExtractedValues] = {}
        for field in self.wrapper.walk():
            try:
                alone = run_in_sandbox(
                    self.home.limits, "selector_timeout", read_fields, self.wrapper.only(field), self.page_input
                )
                extracted_fields[field.path] = alone[field.path]
            except LimitError as error:
                extracted_fields[field.path] = ExtractedValues((), 0, None, fault=str(error))
        return extracted_fields

    @cached_property
    def _trials(self) -> dict[str, PageInput]:
        """The captures since it broke, if that was some days ago, and the wrapper's other pages."""
        others = [page for page in pages_of(self.home.store, self.wrapper) if page.id != self.page.id]
        others = others[:_OTHER_PAGES_TRIED]
        with self.home.store.read() as db:
            recent = series.good_ids(db, self.page.id, _RECENT_CAPTURES_TRIED, before=self.capture.position)
            latest = {page.name: capture_id for page in others for capture_id in series.good_ids(db, page.id, 1)}
        samples = {name: stored_input(self.home, capture_id) for name, capture_id in latest.items()}
        absent = _absent(self._extracted_fields)
        for page_input in filter(None, (stored_input(self.home, capture_id) for capture_id in recent)):
            if absent and absent <= _absent(
                run_in_sandbox(self.home.limits, "selector_timeout", read_fields, self.wrapper, page_input)
            ):
                samples[f"capture {page_input.capture_id}"] = page_input
        return {name: page_input for name, page_input in samples.items() if page_input}


def _absent(extracted_fields: dict[str, ExtractedValues]) -> set[str]:
    return {path for path, extracted in extracted_fields.items() if not extracted.found}
