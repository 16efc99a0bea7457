"""Turns the repairs found on single pages into one selector for the wrapper, and says what it does to each page."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from analysis.base.errors import InputError
from analysis.base.page_input import PageInput
from analysis.dom.element_query import split_selector
from analysis.extraction.json_values import PREFIX, jmespath_in
from analysis.items.output import ScraperOutput
from analysis.items.problems import Symptom
from analysis.selector_files.definition import Field, SelectorFile
from analysis.selector_files.extractor import read_fields
from analysis.selector_files.field_states import PageFields
from analysis.selector_files.file_output import is_missing, output_of
from analysis.selector_files.readings import ExtractedValues

_REPAIRS_TRIED = 4
_LARGEST_UNION = 4


class Reading(NamedTuple):
    """What one selector gives for a field on a page."""

    extracted: ExtractedValues
    output: ScraperOutput


UNREAD = Reading(ExtractedValues((), 0, None, fault="it could not be run"), ScraperOutput())
# Does `read_variants` on the named page's latest capture.
Reader = Callable[[str, Sequence[SelectorFile]], list[Reading]]


@dataclass(frozen=True)
class Offer:
    """The pages are sorted by what becomes of the field and of those nested in it."""

    old: str
    selector: str
    mends: list[str]
    leaves_broken: list[str]
    breaks: list[str]


@dataclass(frozen=True)
class RepairPlan:
    repaired: SelectorFile
    offers: dict[str, Offer]  # By the field's path.
    # What each changed field would read, by its path, on the pages where that is right.
    served: dict[str, dict[str, ExtractedValues]]


def read_variants(variants: Sequence[SelectorFile], page_input: PageInput) -> list[Reading]:
    """Run each on the page. Each has one field, in the fields that it is nested in."""
    readings = []
    for variant in variants:
        try:
            extracted = read_fields(variant, page_input)
            readings.append(Reading([*extracted.values()][-1], output_of(variant, extracted)))
        except InputError:  # Not every two selectors have a union.
            readings.append(UNREAD)
    return readings


def union_of(*selectors: str) -> str | None:
    if all(expressions := [jmespath_in(selector) or "" for selector in selectors]):
        return PREFIX + " || ".join(expressions)
    if any(expressions):
        return None
    languages, parts = zip(*map(split_selector, selectors), strict=True)
    if len(set(languages)) > 1:
        return None
    language = languages[0]
    text = (" | " if language == "xpath" else ", ").join(parts)
    return text if split_selector(text)[0] == language else f"{language}:{text}"


def own_repairs(file: SelectorFile, page: PageFields) -> dict[str, str]:
    """Return the selectors that were found for one page alone, by the field's path."""
    return {
        field.path: repair.selector
        for field in file.walk()
        if (repair := page.fields[field.path].repair) and repair.selector and page.is_broken(file, field)
    }


@dataclass(frozen=True)
class Planner:
    file: SelectorFile
    pages: Mapping[str, PageFields]  # By the page's name.
    read: Reader
    vouched: tuple[str, str] | None = None  # A page and a field's path: the user has seen its values, and wants them.

    def best(self, page: str | None = None) -> RepairPlan:
        """Return the plan that serves most pages. Given a page, it is the best of those that serve it."""
        repaired, chosen = self.file, {}
        for field in self.file.walk():
            if selector := self._best_selector(repaired, field, page):
                repaired, chosen[field.path] = repaired.with_selector(field.path, selector), selector
        return self.plan(chosen)

    def plan(self, selectors: Mapping[str, str]) -> RepairPlan:
        """Return what writing exactly these would do."""
        repaired = self.file.with_selectors(selectors)
        served = {
            field.path: self._served(repaired, field, [field.selector])[field.selector]
            for field in repaired.walk()
            if any(field.is_within(path) for path in selectors)
        }
        changed = [field for field in self.file.walk() if field.path in selectors]
        offers = {field.path: self._offer(field, selectors[field.path], served) for field in changed}
        return RepairPlan(repaired, offers, served)

    def objections_on(self, page: str) -> dict[str, str]:
        """Return what the judge has against each repair that was found on that page, by the field's path."""
        fields, objections = self.pages[page], {}
        own = own_repairs(self.file, fields)
        for field in (field for field in self.file.walk() if field.path in own):
            for problem in fields.objections_to(self._repaired_reading(page, field, own).output, field.path)[:1]:
                objections[field.path] = problem.text
        return objections

    def _offer(self, field: Field, selector: str, served: Mapping[str, Mapping[str, object]]) -> Offer:
        inside = [inner for inner in self.file.walk() if inner.is_within(field.path)]
        offer = Offer(field.replaced_by(selector), selector, [], [], [])
        for name, page in self.pages.items():
            broken = {inner.path for inner in inside if page.is_broken(self.file, inner)}
            unserved = {inner.path for inner in inside if name not in served[inner.path]}
            if unserved - broken:
                offer.breaks.append(name)
            elif broken:
                (offer.leaves_broken if unserved else offer.mends).append(name)
        return offer

    def _best_selector(self, repaired: SelectorFile, field: Field, page: str | None) -> str | None:
        own = {name: own_repairs(self.file, fields).get(field.path) for name, fields in self.pages.items()}
        common = [selector for selector, _ in Counter(filter(None, own.values())).most_common(_REPAIRS_TRIED)]
        singles = list(dict.fromkeys(filter(None, [*common, own.get(page or "")])))
        if not singles:
            return None
        served = self._served(repaired, field, singles)
        # Pages that have not changed need the old selector, beside one for each way in which the others have.
        for size in range(2, min(len(singles) + 1, _LARGEST_UNION) + 1):
            if any(len(pages) == len(self.pages) for pages in served.values()):
                break
            unions = (union_of(*some) for some in combinations([*singles, field.replaced_by(singles[0])], size))
            served |= self._served(repaired, field, list(filter(None, unions)))
        working = {name for name, fields in self.pages.items() if not fields.is_broken(self.file, field)}
        useful = [
            selector
            for selector, pages in served.items()
            if selector != field.selector and any(own[name] for name in pages)
        ]

        def merit(selector: str) -> tuple[bool, int, int]:
            return page in served[selector], len(working & served[selector].keys()), len(served[selector])

        # Of equals the first wins, so a single selector comes before a union.
        return max(useful, key=merit, default=None)

    def _served(
        self, repaired: SelectorFile, field: Field, selectors: list[str]
    ) -> dict[str, dict[str, ExtractedValues]]:
        """Return for each selector what it reads on the pages where that is right."""
        variants = [repaired.with_selector(field.path, selector).only(field) for selector in selectors]
        served: dict[str, dict[str, ExtractedValues]] = {selector: {} for selector in selectors}
        for page in self.pages:
            is_right = self._test_for(page, field)
            for selector, reading in zip(selectors, self.read(page, variants), strict=True):
                if reading.extracted != UNREAD.extracted and is_right(reading):
                    served[selector][page] = reading.extracted
        return served

    def _test_for(self, name: str, field: Field) -> Callable[[Reading], bool]:
        page = self.pages[name]
        if self.vouched == (name, field.path):
            return lambda reading: not is_missing(field, reading.extracted)
        if field.path in (own := own_repairs(self.file, page)):
            wanted = self._repaired_reading(name, field, own).extracted
            return lambda reading: reading.extracted.values == wanted.values and not is_missing(field, wanted)
        present = self.read(name, [self.file.only(field)])[0].extracted
        if not page.is_broken(self.file, field):
            return lambda reading: reading.extracted.values == present.values

        def passes(reading: Reading) -> bool:
            is_no_better = reading.extracted.values == present.values or is_missing(field, reading.extracted)
            if reading.extracted.rows == 0 or (is_no_better and page.fields[field.path].problem):
                return False
            return not page.objections_to(reading.output, field.path)

        return passes

    def _repaired_reading(self, page: str, field: Field, own: Mapping[str, str]) -> Reading:
        """Read the page with its own repairs. Where only some rows have changed, the others need the old selector."""
        repaired, fields = self.file.with_selectors(own), self.pages[page]
        (alone,) = self.read(page, [repaired.only(field)])
        symptoms = {problem.symptom for problem in fields.objections_to(alone.output, field.path)}
        if Symptom.FILL_RATE in symptoms and (union := union_of(own[field.path], field.selector)):
            (both,) = self.read(page, [repaired.with_selector(field.path, union).only(field)])
            if not is_missing(field, both.extracted) and not fields.objections_to(both.output, field.path):
                return both
        return alone
