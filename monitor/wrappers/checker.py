"""Checks a page's wrappers on one good capture."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

from analysis.base.page_input import Sample
from analysis.wrappers.definition import Field, Wrapper
from analysis.wrappers.extractor import Reading, read_fields
from analysis.wrappers.field_checks import FieldState, States, judge_fields, taught
from analysis.wrappers.field_repair import Mend, mend
from monitor.home import Home
from monitor.pages.lookup import sample_of, stored_sample
from monitor.workers.process_pool import LimitError, within_limits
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
    sample = sample_of(home, capture) if wrappers else None
    if sample is None:
        return states if wrappers else {}
    checks = (_Check(home, page, wrapper, capture, sample, redesigned) for wrapper in wrappers)
    return {key: state for check in checks for key, state in check.run(states).items()}


@dataclass(frozen=True)
class _Check:
    home: Home
    page: Page
    wrapper: Wrapper
    capture: Capture
    sample: Sample
    redesigned: bool

    def run(self, before: States) -> States:
        known = self._learned(before)
        if any(state.checked_id != self.capture.id for state in known.values()):
            readings = self._readings
            known = judge_fields(self.wrapper, known, readings, self.capture.id, self._mend, redesigned=self.redesigned)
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
            for sample in filter(None, (stored_sample(self.home, capture_id) for capture_id in reversed(earlier))):
                try:
                    readings = within_limits(self.home.limits, "selector_timeout", read_fields, self.wrapper, sample)
                except LimitError:
                    break
                fresh = {path: taught(state, readings[path], sample.capture_id) for path, state in fresh.items()}
        return known | fresh

    def _mend(self, field: Field, state: FieldState) -> Mend | None:
        old = stored_sample(self.home, state.worked_id)
        if old is None:
            return None
        run = partial(within_limits, self.home.limits, "timeout", mend, self.wrapper, field.path, old, self.sample)
        try:
            found: Mend = run({}, state.expectation.is_volatile)
            return run(self._trials, state.expectation.is_volatile) if found.selector and self._trials else found
        except LimitError:
            return None

    @cached_property
    def _readings(self) -> dict[str, Reading]:
        with suppress(LimitError):
            return within_limits(self.home.limits, "selector_timeout", read_fields, self.wrapper, self.sample)
        # One by one, so that only the field at fault is broken.
        readings: dict[str, Reading] = {}
        for field in self.wrapper.walk():
            try:
                alone = within_limits(
                    self.home.limits, "selector_timeout", read_fields, self.wrapper.only(field), self.sample
                )
                readings[field.path] = alone[field.path]
            except LimitError as error:
                readings[field.path] = Reading((), 0, None, fault=str(error))
        return readings

    @cached_property
    def _trials(self) -> dict[str, Sample]:
        """The captures since it broke, if that was some days ago, and the wrapper's other pages."""
        others = [page for page in pages_of(self.home.store, self.wrapper) if page.id != self.page.id]
        others = others[:_OTHER_PAGES_TRIED]
        with self.home.store.read() as db:
            recent = series.good_ids(db, self.page.id, _RECENT_CAPTURES_TRIED, before=self.capture.position)
            latest = {page.name: capture_id for page in others for capture_id in series.good_ids(db, page.id, 1)}
        samples = {name: stored_sample(self.home, capture_id) for name, capture_id in latest.items()}
        absent = _absent(self._readings)
        for sample in filter(None, (stored_sample(self.home, capture_id) for capture_id in recent)):
            if absent and absent <= _absent(
                within_limits(self.home.limits, "selector_timeout", read_fields, self.wrapper, sample)
            ):
                samples[f"capture {sample.capture_id}"] = sample
        return {name: sample for name, sample in samples.items() if sample}


def _absent(readings: dict[str, Reading]) -> set[str]:
    return {path for path, reading in readings.items() if not reading.found}
