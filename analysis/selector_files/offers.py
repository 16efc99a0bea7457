"""Turns the repairs found on single pages into one selector for the wrapper, and says what it does to each page."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from analysis.base.errors import InputError
from analysis.base.page_input import PageInput
from analysis.dom.element_query import split_selector
from analysis.extraction.json_values import PREFIX, jmespath_in
from analysis.selector_files.definition import Field, Wrapper
from analysis.selector_files.extractor import read_fields
from analysis.selector_files.field_checks import FieldState, is_missing
from analysis.selector_files.readings import ExtractedValues

UNREAD = ExtractedValues((), 0, None, fault="it could not be run")
_REPAIRS_TRIED = 4
_LARGEST_UNION = 4

# The states of one wrapper's fields, by the page's name and the field's path.
PageStates = Mapping[str, Mapping[str, FieldState]]
# Does `read_variants` on the named page's latest capture.
Reader = Callable[[str, Sequence[Wrapper]], list[ExtractedValues]]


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
    repaired: Wrapper
    offers: dict[str, Offer]  # By the field's path.
    # What each changed field would read, by its path, on the pages where that is right.
    served: dict[str, dict[str, ExtractedValues]]


def read_variants(variants: Sequence[Wrapper], page_input: PageInput) -> list[ExtractedValues]:
    """Each is a wrapper with one field, in the fields that it is nested in."""
    readings = []
    for variant in variants:
        try:
            readings.append([*read_fields(variant, page_input).values()][-1])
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


def own_repairs(wrapper: Wrapper, states: Mapping[str, FieldState]) -> dict[str, str]:
    """The selectors that were found for one page alone, by the field's path."""
    return {
        one.path: repair.selector
        for one in wrapper.walk()
        if (repair := states[one.path].repair) and repair.selector and _is_broken(wrapper, one, states)
    }


@dataclass(frozen=True)
class Planner:
    wrapper: Wrapper
    pages: PageStates
    read: Reader
    vouched: tuple[str, str] | None = None  # A page and a field's path: the user has seen its values, and wants them.

    def best(self, page: str | None = None) -> RepairPlan:
        """Given a page, the best of the selectors that serve it."""
        repaired, chosen = self.wrapper, {}
        for one in self.wrapper.walk():
            if selector := self._best_selector(repaired, one, page):
                repaired, chosen[one.path] = repaired.with_selector(one.path, selector), selector
        return self.plan(chosen)

    def plan(self, selectors: Mapping[str, str]) -> RepairPlan:
        """What writing exactly these would do."""
        repaired = self.wrapper.with_selectors(selectors)
        served = {
            one.path: self._served(repaired, one, [one.selector])[one.selector]
            for one in repaired.walk()
            if any(one.is_within(path) for path in selectors)
        }
        changed = [one for one in self.wrapper.walk() if one.path in selectors]
        return RepairPlan(
            repaired, {one.path: self._offer(one, selectors[one.path], served) for one in changed}, served
        )

    def _offer(self, one: Field, selector: str, served: Mapping[str, Mapping[str, object]]) -> Offer:
        inside = [inner for inner in self.wrapper.walk() if inner.is_within(one.path)]
        offer = Offer(one.replaced_by(selector), selector, [], [], [])
        for page, states in self.pages.items():
            broken = {inner.path for inner in inside if _is_broken(self.wrapper, inner, states)}
            unserved = {inner.path for inner in inside if page not in served[inner.path]}
            if unserved - broken:
                offer.breaks.append(page)
            elif broken:
                (offer.leaves_broken if unserved else offer.mends).append(page)
        return offer

    def _best_selector(self, repaired: Wrapper, one: Field, page: str | None) -> str | None:
        found = {name: own_repairs(self.wrapper, states).get(one.path) for name, states in self.pages.items()}
        common = [selector for selector, _ in Counter(filter(None, found.values())).most_common(_REPAIRS_TRIED)]
        singles = list(dict.fromkeys(filter(None, [*common, found.get(page or "")])))
        if not singles:
            return None
        served = self._served(repaired, one, singles)
        # Pages that have not changed need the old selector, beside one for each way in which the others have.
        for size in range(2, min(len(singles) + 1, _LARGEST_UNION) + 1):
            if any(len(pages) == len(self.pages) for pages in served.values()):
                break
            unions = (union_of(*some) for some in combinations([*singles, one.replaced_by(singles[0])], size))
            served |= self._served(repaired, one, list(filter(None, unions)))
        working = {name for name, states in self.pages.items() if not _is_broken(self.wrapper, one, states)}
        useful = [
            selector
            for selector, pages in served.items()
            if selector != one.selector and any(found[name] for name in pages)
        ]
        # Of equals the first wins, so a single selector comes before a union.
        return max(
            useful,
            key=lambda s: (page in served[s], len(working & served[s].keys()), len(served[s])),
            default=None,
        )

    def _served(self, repaired: Wrapper, one: Field, selectors: list[str]) -> dict[str, dict[str, ExtractedValues]]:
        """For each selector, what it reads on the pages where that is right."""
        variants = [repaired.with_selector(one.path, selector).only(one) for selector in selectors]
        served: dict[str, dict[str, ExtractedValues]] = {selector: {} for selector in selectors}
        for page in self.pages:
            is_right = self._test_for(page, one)
            for selector, reading in zip(selectors, self.read(page, variants), strict=True):
                if reading != UNREAD and is_right(reading):
                    served[selector][page] = reading
        return served

    def _test_for(self, page: str, one: Field) -> Callable[[ExtractedValues], bool]:
        states, state = self.pages[page], self.pages[page][one.path]
        if self.vouched == (page, one.path):
            return lambda reading: not is_missing(one, reading)
        if one.path in (own := own_repairs(self.wrapper, states)):
            wanted = self._repaired_reading(page, one, own)
            return lambda reading: reading.values == wanted.values and not is_missing(one, reading)
        (present,) = self.read(page, [self.wrapper.only(one)])
        if not _is_broken(self.wrapper, one, states):
            return lambda reading: reading.values == present.values

        def passes(reading: ExtractedValues) -> bool:
            if state.problem and reading.values == present.values:
                return False
            if is_missing(one, reading):
                return not state.problem and (one.optional or state.expectation.may_be_absent())
            return not state.expectation.shortfalls(reading, one.optional)

        return passes

    def _repaired_reading(self, page: str, one: Field, own: Mapping[str, str]) -> ExtractedValues:
        """Where only some rows have changed, the old selector is still needed for the others."""
        repaired = self.wrapper.with_selectors(own)
        (alone,) = self.read(page, [repaired.only(one)])
        expectation = self.pages[page][one.path].expectation
        if expectation.fill_drop(alone) and (union := union_of(own[one.path], one.selector)):
            (both,) = self.read(page, [repaired.with_selector(one.path, union).only(one)])
            if not is_missing(one, both) and not expectation.shortfalls(both, one.optional):
                return both
        return alone


def _is_broken(wrapper: Wrapper, one: Field, states: Mapping[str, FieldState]) -> bool:
    """Itself, or through its rows."""
    return any(states[step.path].problem for step in (*wrapper.above(one), one))
