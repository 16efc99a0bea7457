"""How the fields of a file of selectors stand on one page, field by field. All of it comes from the wrapper's state."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from analysis.items.field_readings import FieldReading
from analysis.items.findings import FieldRepair
from analysis.items.list_checks import list_problems, without_settings
from analysis.items.output import ScraperOutput
from analysis.items.problems import ItemProblem, Symptom
from analysis.items.run_checks import RunExpectation
from analysis.items.scraper_state import ScraperState
from analysis.repair.repairer import Status
from analysis.selector_files.definition import Field, SelectorFile


@dataclass(frozen=True)
class FieldState:
    reading: FieldReading
    problem: str | None = None
    repair: FieldRepair | None = None


@dataclass(frozen=True)
class PageFields:
    capture_id: int | None = None
    expectation: RunExpectation = dataclasses.field(default_factory=RunExpectation)
    # By path. A field that was added or edited after the check is not among them.
    fields: dict[str, FieldState] = dataclasses.field(default_factory=dict)

    def is_broken(self, selectors: SelectorFile, field: Field) -> bool:
        """Tell whether the field is broken itself, or through its rows."""
        return any(self.fields[step.path].problem for step in (*selectors.above(field), field))

    def needs_repair(self, selectors: SelectorFile, field: Field) -> bool:
        """Tell whether it is broken in a way that another selector could mend, for it or for its rows."""
        return self.is_broken(selectors, field) and not self.fields[field.path].reading.has_fault

    def has_all(self, selectors: SelectorFile) -> bool:
        return all(field.path in self.fields for field in selectors.walk())

    def status_of(self, selectors: SelectorFile, field: Field) -> str:
        """Return `ok`, `broken`, `absent`, or `unchecked` if there were no rows to run the field on."""
        state = self.fields.get(field.path)
        if state and state.problem:
            return "broken"
        outer = filter(None, (self.fields.get(rows.path) for rows in selectors.above(field)))
        if state is None or any(rows.problem and not rows.reading.count for rows in outer):
            return "unchecked"
        return "ok" if state.reading.count and not state.reading.lack else "absent"

    def objections_to(self, output: ScraperOutput, path: str) -> list[ItemProblem]:
        """Return what the judge has against a field's values under another selector, which may well find more."""
        lists = without_settings(self.expectation.lists, [path])
        problems = list_problems(lists, output) if output.lists else ()
        return [problem for problem in problems if problem.field == path and problem.symptom is not Symptom.MANY]

    def with_repairs(self, repairs: Mapping[str, FieldRepair]) -> "PageFields":
        fields = {path: replace(state, repair=repairs.get(path)) for path, state in self.fields.items()}
        return replace(self, fields=fields)


def fields_in(selectors: SelectorFile, state: ScraperState) -> PageFields:
    """Return the fields as the latest run left them."""
    return replace(fields_of(selectors, state.readings, state.problems, state.expectation), capture_id=state.capture_id)


def fields_of(
    selectors: SelectorFile,
    readings: Mapping[str, FieldReading],
    problems: Sequence[ItemProblem],
    usual: RunExpectation,
) -> PageFields:
    """Return the fields of one judged output. A problem of the file as a whole is told of its first field."""
    fields = {}
    for field in selectors.walk():
        reading = readings.get(field.path)
        if reading and reading.key == selectors.key_of(field):
            own = (problem.text for problem in problems if _path_of(problem, selectors, readings) == field.path)
            fields[field.path] = FieldState(reading, "; ".join(own) or None)
    return PageFields(None, usual, fields)


def with_objections(repairs: Mapping[str, FieldRepair], objections: Mapping[str, str]) -> dict[str, FieldRepair]:
    """Return the repairs with those whose values the judge objects to made mere candidates."""
    kept = dict(repairs)
    for path, objection in objections.items():
        reason = f"with {repairs[path].selector}, {objection}"
        kept[path] = FieldRepair(Status.UNSURE, reason, None, repairs[path].old_values, candidates=[reason])
    return kept


def _path_of(problem: ItemProblem, selectors: SelectorFile, readings: Mapping[str, FieldReading]) -> str:
    return problem.field if problem.field and problem.field in readings else selectors.fields[0].path
