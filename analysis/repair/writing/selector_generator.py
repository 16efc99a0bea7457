"""Writes selectors for a set of elements: short ones, by names that people chose, and by position only at need."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from analysis.base.errors import InputError
from analysis.dom.element_query import Language
from analysis.extraction.document import Document, ElementInfo
from analysis.extraction.selector import Selector
from analysis.extraction.selector_syntax import branches
from analysis.repair.elements.element_features import name_words
from analysis.repair.writing.selector_edits import loosened, tails, with_any_last_tag
from analysis.repair.writing.selector_steps import POSITION_COST, Step, is_quotable, place_step, steps_for

_STEPS_OF_TARGET = 5
_STEPS_OF_ANCESTOR = 2
_MOST_TRIED = 12
_TAILS_OF_A_HEAD = 2
_LONGEST_LABEL = 40


@dataclass(frozen=True)
class _Route:
    """Steps from the outside in, each with whether it is a child, and not just a descendant, of the one before."""

    steps: tuple[tuple[Step, bool], ...]

    @property
    def cost(self) -> float:
        return sum(step.cost + 0.2 * is_child for step, is_child in self.steps) + 0.3 * len(self.steps)

    def under(self, step: Step, *, directly: bool) -> "_Route":
        return _Route(((step, False), (self.steps[0][0], directly), *self.steps[1:]))

    def written(self, language: Language, *, relative: bool) -> str:
        if language == "css":
            return "".join((" > " if is_child else " ") + step.written("css") for step, is_child in self.steps).strip()
        return "." * relative + "".join(
            ("/" if is_child else "//") + step.written("xpath") for step, is_child in self.steps
        )


def write_selectors(
    document: Document, targets: list[ElementInfo], old: Selector, scopes: list[ElementInfo] | None = None
) -> Iterator[Selector]:
    """Yield selectors that find just the targets, the sturdiest first, with the language and reading of `old`.

    With `scopes`, they are relative to those elements.
    """
    writer = _Writer(document, targets, old, scopes)
    offers = sorted([*writer.by_names(), *writer.by_label()], key=lambda offer: offer[0])
    tried = [*islice(dict.fromkeys(text for _, text in offers), _MOST_TRIED), *writer.by_position()]
    for finder in dict.fromkeys(tried):
        if document.elements(old.finding(finder), scopes) == targets:
            yield old.finding(finder)


def near_spellings(
    document: Document, targets: list[ElementInfo], old: Selector, rows: list[ElementInfo] | None
) -> Iterator[Selector]:
    """Yield selectors for the targets that keep much of `old`: small edits, then its beginnings with new last steps."""
    edits = list(dict.fromkeys(edit.finder for edit in (*loosened(old), with_any_last_tag(old))))
    beginnings = [head for head, _ in tails(old)]
    tries: list[Iterable[str]] = [[finder] for finder in edits]
    if len(branches(old.finder, old.language)) == 1:
        heads = dict.fromkeys([old.finder, *edits, *reversed(beginnings)])
        tries += [_continued(document, targets, old.finding(head), rows) for head in heads]
    for finders in tries:
        with suppress(InputError):  # An edit need not be valid.
            spellings = map(old.finding, finders)
            yield from (spelling for spelling in spellings if document.elements(spelling, rows) == targets)


def _continued(
    document: Document, targets: list[ElementInfo], head: Selector, rows: list[ElementInfo] | None
) -> Iterator[str]:
    """Yield the head's finder with steps that lead on to the targets, if these lie within what it finds."""
    holders = document.elements(Selector(head.language, head.finder), rows)
    within = set(holders)
    if targets and all(target.parent and within.intersection(target.parent.ancestry()) for target in targets):
        for tail in islice(write_selectors(document, targets, head, holders), _TAILS_OF_A_HEAD):
            yield f"{head.finder} {tail.finder}" if head.language == "css" else head.finder + tail.finder[1:]


def _is_term(element: ElementInfo, text: str) -> bool:
    """Tell whether the text is a word such as "Price:", which the next record will have too."""
    return (
        bool(text) and len(text.split()) <= 3 and (text.endswith((":", "：")) or element.tag in ("dt", "th", "label"))
    )


class _Writer:
    def __init__(
        self, document: Document, targets: list[ElementInfo], old: Selector, scopes: list[ElementInfo] | None
    ) -> None:
        self._model, self._targets, self._language = document.model, targets, old.language
        self._wanted, self._scopes = set(targets), set(scopes or ())
        self._hint = name_words(old.finder)
        self._all = (
            [inner for scope in scopes for inner in self._model.inside(scope)] if scopes else self._model.elements
        )
        self._levels = list(zip(*(self._within_scope(target) for target in targets), strict=False))

    def by_names(self) -> Iterator[tuple[float, str]]:
        if not self._levels:
            return
        own = self._steps(0)[:_STEPS_OF_TARGET]
        if len({target.place for target in self._targets[:200]}) == 1:
            own.append(Step(self._targets[0].tag, POSITION_COST, "place", value=str(self._targets[0].place)))
        tags = {target.tag for target in self._targets}
        like = [element for element in self._all if element.tag in tags]
        for step in own:
            route = _Route(((step, False),))
            rivals = [element for element in like if element not in self._wanted and step.fits(element)]
            yield from ((narrow.cost, self._written(narrow)) for narrow in self._narrowed(route, step, rivals))
            if self._language == "xpath" and len(self._targets) == 1 and rivals and not self._scopes:
                earlier = sum(rival.index < self._targets[0].index for rival in rivals)
                yield route.cost + (POSITION_COST * 1.5 if earlier else 4.5), f"({self._written(route)})[{earlier + 1}]"

    def _narrowed(self, route: _Route, own: Step, rivals: list[ElementInfo]) -> Iterator[_Route]:
        """Yield the route with as many ancestors as it takes to shut the rivals out: none, one or two."""
        if not rivals:
            yield route
            if own.test not in ("", "place"):
                return
        partial = []
        for level in range(1, len(self._levels)):
            for step in self._steps(level)[:_STEPS_OF_ANCESTOR] + self._counted(level):
                for directly in (False, True) if level == 1 else (False,):
                    left = self._still_under(rivals, step, directly)
                    narrower = route.under(step, directly=directly)
                    if not left:
                        yield narrower
                    elif len(left) < len(rivals) and level < 7:
                        partial.append((level, narrower, left))
        for level, narrower, left in sorted(partial, key=lambda entry: len(entry[2]))[:6]:
            for outer in range(level + 1, len(self._levels)):
                for step in self._steps(outer)[:1]:
                    if not self._still_under(left, step, False):
                        yield narrower.under(step, directly=False)

    def _still_under(self, rivals: list[ElementInfo], step: Step, directly: bool) -> list[ElementInfo]:
        if directly:
            return [rival for rival in rivals if rival.parent and step.fits(rival.parent)]
        known: dict[ElementInfo | None, bool] = {None: False}
        for rival in rivals:
            trail, element = [], rival.parent
            while element not in known and element and not step.fits(element):
                trail.append(element)
                element = element.parent
            known |= dict.fromkeys([*trail, element], known.get(element, True))
        return [rival for rival in rivals if known[rival.parent]]

    def by_label(self) -> Iterator[tuple[float, str]]:
        """Yield paths that go by words: a link's own, or those of the term before a value."""
        if self._language != "xpath" or len(self._targets) != 1 or self._scopes:
            return
        target = self._targets[0]
        if target.tag in ("a", "button", "label", "th", "dt", "option") and (text := self._label(target)):
            yield 5.5, f"//{target.tag}[normalize-space()='{text}']"
        for level, holder in enumerate(islice(target.ancestry(), 2)):
            siblings = (holder.parent or holder).children
            before = siblings[siblings.index(holder) - 1] if holder in siblings[1:] else None
            if (
                before
                and before.tag.isalnum()
                and holder.tag.isalnum()
                and _is_term(before, text := self._label(before))
            ):
                inner = f"/{place_step(target).written('xpath')}" if level else ""
                yield 6.0, f"//{before.tag}[normalize-space()='{text}']/following-sibling::{holder.tag}[1]{inner}"

    def by_position(self) -> Iterator[str]:
        """Yield paths that go child by child, from ever further up. They are the last resort."""
        route: _Route | None = None
        for level, elements in enumerate(self._levels):
            counted = {place_step(element) for element in set(elements[:200])}
            if route:
                yield from (self._written(route.under(step, directly=True)) for step in self._steps(level)[:2])
            step = counted.pop() if len(counted) == 1 else self._steps(level)[0]
            route = route.under(step, directly=True) if route else _Route(((step, False),))
        if route and self._scopes:
            yield self._written(route)

    def _counted(self, level: int) -> list[Step]:
        """Return the step that names a list's item by its place, for a field of that one item."""
        elements = set(self._levels[level])
        return [step for element in elements if len(elements) == 1 and level < 7 and (step := place_step(element)).test]

    def _label(self, element: ElementInfo) -> str:
        text = self._model.text_of(element)
        return text if len(text) <= _LONGEST_LABEL and is_quotable(text) and not any(map(str.isdigit, text)) else ""

    def _steps(self, level: int) -> list[Step]:
        elements = list(dict.fromkeys(self._levels[level]))
        if level and elements[0].tag in ("html", "head", "body"):  # Their classes describe the record.
            return [Step(elements[0].tag, 2.5)]
        return steps_for(elements, self._language, self._hint)

    def _within_scope(self, target: ElementInfo) -> Iterator[ElementInfo]:
        for element in target.ancestry():
            if element in self._scopes:
                return
            yield element

    def _written(self, route: _Route) -> str:
        return route.written(self._language, relative=bool(self._scopes))
