"""Runs a file of selectors in the analysis worker, and looks closer at a page where its fields give cause."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from analysis.base.page_input import PageInput
from analysis.items.field_readings import FieldReading, ReadingExpectation
from analysis.items.findings import FieldRepair
from analysis.items.item_checks import FEWER, judge_items
from analysis.items.item_expectation import ItemExpectation
from analysis.items.list_checks import list_of, list_problems, without_settings
from analysis.items.output import ScraperOutput
from analysis.items.page_survey import PageSurvey
from analysis.items.problems import Symptom
from analysis.items.recording import Answer
from analysis.items.run_checks import RunExpectation
from analysis.items.value_expectation import SEVERAL
from analysis.repair.repairer import Status
from analysis.selector_files.definition import Field, SelectorFile
from analysis.selector_files.extractor import settings_of
from analysis.selector_files.field_repair import repair_field, values_of
from analysis.selector_files.file_output import run_selectors
from monitor.config.limits import Limits
from monitor.scrapers.run_surveys import surveys_of
from monitor.workers.process_pool import LimitError, run_in_sandbox
from monitor.wrappers.kinds.interface import Past

_PAGES_SURVEYED = 3
# The page can show that these are the site's own doing.
_EXCUSABLE = (Symptom.NO_ITEMS, Symptom.MISSING, Symptom.FILL_RATE)


@dataclass(frozen=True)
class SelectorRuns:
    selectors: SelectorFile
    limits: Limits

    def output_for(self, page: Answer) -> ScraperOutput:
        """Read the page. A field that passes a limit has that as its fault, and the others are read all the same."""
        with suppress(LimitError):
            return self._read(self.selectors, page, {})
        faults: dict[str, str] = {}
        for field in self.selectors.walk():
            try:
                self._read(self.selectors.only(field), page, faults)
            except LimitError as error:
                faults[field.path] = str(error)
        try:
            return self._read(self.selectors, page, faults)
        except LimitError as error:
            faults = {field.path: str(error) for field in self.selectors.walk()}
            return run_selectors(self.selectors, PageInput(None), faults)

    def examined(
        self, output: ScraperOutput, page: Answer, usual: RunExpectation, past: Past
    ) -> tuple[ScraperOutput, RunExpectation]:
        """Survey the page for lists that have fallen short or are being mended, and seek fields that may have moved."""
        unedited = replace(self, selectors=self.selectors.with_selectors(self._edited_since(usual)))
        before = output if unedited == self else unedited.output_for(page)
        # A selector that was edited to read other values is meant to read other elements, under the same headings.
        mended = [path for path, reading in output.readings.items() if not reading.reads_as(before.readings[path])]
        usual = replace(usual, lists=without_settings(usual.lists, mended)) if mended else usual
        in_mending = set(map(list_of, mended)) & usual.lists.keys()
        names = [
            name
            for name, listed in output.lists.items()
            if name in in_mending or _is_short(usual.lists.get(name), listed)
        ]
        if names and (survey := self._survey(output, page, names)):
            old_pages = islice(past.pages(), _PAGES_SURVEYED)
            surveys = list(filter(None, (self._survey(unedited.output_for(old), old, names) for old in old_pages)))
            placed = {name: usual.lists[name].with_places_in([own[name] for own in surveys[::-1]]) for name in names}
            usual = replace(usual, lists=usual.lists | placed)
            surveyed = {name: replace(output.lists[name], survey=survey[name].without_looks(mended)) for name in names}
            output = replace(output, lists=output.lists | surveyed)
        doubted = [field for field in self.selectors.walk() if _is_in_doubt(field.path, output, usual, past)]
        broken = {problem.field for problem in list_problems(usual.lists, output)} if doubted else set()
        for field in doubted:
            if field.path not in broken and self._has_moved(field, output.readings[field.path], page, usual, past):
                output = _with_moved(output, field.path)
        return output, usual

    def repair_of(
        self, field: Field, page: Answer, usual: RunExpectation, past: Past, trials: dict[str, PageInput]
    ) -> FieldRepair | None:
        """Seek the field in the page. Return None if it is not known to have worked, or the search passes a limit."""
        edited = self._edited_since(usual)
        worked = self.selectors.with_selectors(edited)
        known = usual.lists.get(list_of(field.path), ItemExpectation()).fields.get(field.path)
        is_volatile = bool(known and known.freshness.is_volatile)
        try:
            old = next((old for old in past.pages() if self._reads(worked, field, old)), None)
            if old is None:
                return None
            given = worked, field.path, input_from(old), input_from(page)
            repair = run_in_sandbox(self.limits, "timeout", repair_field, *given, {}, is_volatile)
            if repair.selector and trials:
                repair = run_in_sandbox(self.limits, "timeout", repair_field, *given, trials, is_volatile)
            elif repair.status == Status.OK and field.path in edited:
                values = run_in_sandbox(self.limits, "timeout", values_of, worked, field, input_from(page))
                repair = replace(repair, status=Status.REPAIRED, reason="the earlier selector still works here")
                repair = replace(repair, selector=edited[field.path], new_values=values)
        except LimitError:
            return None
        return replace(repair, status=Status.OK, selector=None) if repair.selector == field.selector else repair

    def _has_moved(self, field: Field, reading: FieldReading, page: Answer, usual: RunExpectation, past: Past) -> bool:
        known = usual.lists[list_of(field.path)].fields[field.path].reading
        if not reading.lack and not known.has_other_label(reading) and self._has_only_another_first(field, page, known):
            return False
        repair = self.repair_of(field, page, usual, past, {})
        if repair is None or reading.lack:
            return bool(repair and repair.selector)
        # Doubt is enough when the label that it always had is another.
        return repair.status not in ((Status.OK,) if known.has_other_label(reading) else (Status.OK, Status.UNSURE))

    def _has_only_another_first(self, field: Field, page: Answer, known: ReadingExpectation) -> bool:
        """Tell whether the field has always been a list, and some of it stands where it used to."""
        if field not in self.selectors.fields or known.numbers.least < 2:
            return False
        with suppress(LimitError):
            given = self.selectors, field, input_from(page)
            return not run_in_sandbox(self.limits, "selector_timeout", settings_of, *given).isdisjoint(known.settings)
        return False

    def _survey(self, output: ScraperOutput, page: Answer, names: list[str]) -> dict[str, PageSurvey] | None:
        return surveys_of(page, {name: output.lists[name].profile.values_to_find for name in names}, self.limits)

    def _reads(self, selectors: SelectorFile, field: Field, page: Answer) -> bool:
        reading = self._read(selectors.only(field), page, {}).readings[field.path]
        return bool(reading.count) and not reading.lack

    def _edited_since(self, usual: RunExpectation) -> dict[str, str]:
        """Return the selectors that the last good run had, of the fields that now have others."""
        now = {field.path: field.selector for field in self.selectors.walk()}
        return {path: old for path, old in usual.selectors.items() if now.get(path, old) != old}

    def _read(self, selectors: SelectorFile, page: Answer, faults: dict[str, str]) -> ScraperOutput:
        return run_in_sandbox(self.limits, "selector_timeout", run_selectors, selectors, input_from(page), faults)


def input_from(page: Answer) -> PageInput:
    return PageInput(page.body, page.capture_id or 0, page.header("content-type"))


def _is_short(usual: ItemExpectation | None, listed: ScraperOutput) -> bool:
    """Tell whether a list has less than it had, so that only the page can say whether that is a break."""
    if usual is None or not usual.presence.ever or next(iter(listed.readings.values())).is_optional:
        return False
    if not listed.items:
        return usual.presence.run > 0 or usual.container is not None
    now = listed.profile
    if now.items < FEWER * usual.latest_items:
        return True
    has_gaps = any(profile.filled < now.rows_of(profile.parent) for profile in now.fields.values())
    return has_gaps and any(problem.symptom in _EXCUSABLE for problem in judge_items(usual, listed))


def _is_in_doubt(path: str, output: ScraperOutput, usual: RunExpectation, past: Past) -> bool:
    """Tell whether the field stands in other markup than before, or is absent from a page that has been redesigned."""
    known, reading = usual.lists.get(list_of(path), ItemExpectation()).fields.get(path), output.readings[path]
    if known is None or not known.presence.ever:
        return False
    if reading.lack:
        return not reading.has_fault and past.is_suspect(path)
    if not reading.count or not known.reading.is_elsewhere(reading):
        return False
    # A list that still has most of its values has only gained another first one.
    now = output.lists[list_of(path)].profile.fields.get(path)
    return not (now and len(now.reading.counts) >= SEVERAL and known.values.share_kept_in(now.reading) > 0.5)


def _with_moved(output: ScraperOutput, path: str) -> ScraperOutput:
    moved = {path: replace(output.readings[path], has_moved=True)}
    listed = output.lists[list_of(path)]
    lists = output.lists | {list_of(path): replace(listed, readings=listed.readings | moved)}
    return replace(output, lists=lists, readings=output.readings | moved)
