"""Checks a page's wrappers on one good capture."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

from analysis.base.page_input import PageInput
from analysis.wrappers.definition import Field, Wrapper
from analysis.wrappers.extractor import ExtractedValues, read_fields
from analysis.wrappers.field_checks import FieldState, States, judge_fields, updated_state
from analysis.wrappers.field_repair import FieldRepair, repair_field
from monitor.home import Home
from monitor.pages.lookup import input_of, stored_input
from monitor.workers.process_pool import LimitError, run_in_sandbox
from monitor.wrappers.registry import pages_of
from snapshots.tables import series
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page

# A new field is tried on this many earlier captures, to learn what to expect of it.
CAPTURES_LEARNED_FROM = 60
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
    return {key: state for check in checks for key, state in check.run(states).items()}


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
        if any(state.checked_id != self.capture.id for state in known.values()):
            extracted_fields = self._extracted_fields
            known = judge_fields(
                self.wrapper, known, extracted_fields, self.capture.id, self._repair, redesigned=self.redesigned
            )
        return {(self.wrapper.name, path): state for path, state in known.items()}

    def _learned(self, before: States) -> dict[str, FieldState]:
        """A field that is new or was edited starts from what the page's history shows of it."""
        keys = {field.path: self.wrapper.key_of(field) for field in self.wrapper.walk()}
        states = {path: before.get((self.wrapper.name, path)) for path in keys}
        known = {path: state for path, state in states.items() if state and state.key == keys[path]}
        fresh = {path: FieldState(key) for path, key in keys.items() if path not in known}
        if fresh:
            with self.home.store.read() as db:
                earlier = series.good_ids(db, self.page.id, CAPTURES_LEARNED_FROM, before=self.capture.position)
            for page_input in filter(None, (stored_input(self.home, capture_id) for capture_id in reversed(earlier))):
                try:
                    extracted_fields = run_in_sandbox(
                        self.home.limits, "selector_timeout", read_fields, self.wrapper, page_input
                    )
                except LimitError:
                    break
                fresh = {
                    path: updated_state(state, extracted_fields[path], page_input.capture_id)
                    for path, state in fresh.items()
                }
        return known | fresh

    def _repair(self, field: Field, state: FieldState) -> FieldRepair | None:
        old = stored_input(self.home, state.worked_id)
        if old is None:
            return None
        run = partial(
            run_in_sandbox, self.home.limits, "timeout", repair_field, self.wrapper, field.path, old, self.page_input
        )
        try:
            found: FieldRepair = run({}, state.expectation.is_volatile)
            return run(self._trials, state.expectation.is_volatile) if found.selector and self._trials else found
        except LimitError:
            return None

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
