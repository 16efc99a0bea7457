"""Reads the labels that a selector asks for, and tells whether an element stands under them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from analysis.extraction.document import ElementInfo
from analysis.extraction.engines import whole_text
from analysis.extraction.selector import Selector
from analysis.repair.elements.match_rules import MatchRules
from analysis.repair.fields.field_profile import FieldProfile, Page

_TOKEN = re.compile(r""""[^"]*"|'[^']*'|\b(?:not|name)\s*\(|[@()\[\]|/]|\s(?:and|or)\s""")
_ALTERNATIVES = re.compile(r"\||\sor\s")
_FURTHER = 3  # Times as far from its label as it was.
_SLACK = 40  # Characters of the page's text.


@dataclass(frozen=True)
class _Distance:
    """How far an element is from a label."""

    characters: int = 0
    other_labels: int = 0  # The elements between the two that are of the label's kind.


class LabelConditions:
    """The conditions on labels by which a field's selector found it in the old page."""

    def __init__(self, old: FieldProfile, rules: MatchRules) -> None:
        self._rules = rules
        xpath = _as_xpath(old.selector)
        self._needs = any if _ALTERNATIVES.search(xpath) else all
        self._limits: dict[str, tuple[bool, _Distance]] = {}
        for label in labels_in(xpath):
            sides = {after: _farthest(old.page, old.sample, label, after=after) for after in (False, True)}
            limits = [(after, distance) for after, distance in sides.items() if distance]
            if limits:
                self._limits[label] = min(limits, key=lambda limit: limit[1].other_labels)

    def hold_for(self, new: FieldProfile) -> bool:
        """Tell whether the elements stand under those labels, about as closely as the old ones did."""
        return not self._limits or all(
            self._needs(self._is_under(new, element, label) for label in self._limits) for element in new.sample
        )

    def _is_under(self, new: FieldProfile, element: ElementInfo, label: str) -> bool:
        if label in self._rules.new_terms.of(element):
            return True
        after, limit = self._limits[label]
        distance = _distance(new.page, element, label, after=after)
        if distance is None or distance.other_labels > limit.other_labels:
            return False
        # A list under one label can grow, so only the end that is next to the label has to be near it.
        is_nearest = element is new.sample[-1 if after else 0]
        return not is_nearest or distance.characters <= _FURTHER * limit.characters + _SLACK


def keeps_labels(old: Selector, new: Selector) -> bool:
    """Tell whether the new selector asks for every label that the old one does."""
    return set(labels_in(_as_xpath(old))) <= set(labels_in(_as_xpath(new)))


def labels_in(xpath: str) -> Iterator[str]:
    """Yield the texts that a path asks for: `price` for `//dt[@class='term'][.='Price:'][not(b='Old')]`."""
    is_excluded = [False]  # For each open bracket: all within it is negated, or is about an attribute or a name.
    is_about_markup = False
    for token in _TOKEN.findall(xpath):
        if token[0] in "'\"":
            label = _plain(token[1:-1]).strip(" :：")
            if not is_excluded[-1] and not is_about_markup and any(map(str.isalpha, label)):
                yield label
        elif token[-1] in "([":
            is_about_markup = is_about_markup or token.startswith("name")
            is_excluded.append(is_excluded[-1] or is_about_markup or token.startswith("not"))
        elif token in ")]":
            is_excluded = is_excluded[:-1] or [False]
            is_about_markup = is_about_markup and token == ")"
        else:
            is_about_markup = token == "@"


def _as_xpath(selector: Selector) -> str:
    from parsel import css2xpath

    if selector.language == "xpath":
        return selector.query
    return css2xpath(selector.finder) if ":contains(" in selector.finder else ""


def _farthest(page: Page, elements: list[ElementInfo], label: str, *, after: bool) -> _Distance | None:
    """Return the greatest distance of those elements that have the label on that side."""
    distances = list(filter(None, (_distance(page, element, label, after=after) for element in elements)))
    if not distances:
        return None
    return _Distance(max(each.characters for each in distances), max(each.other_labels for each in distances))


def _distance(page: Page, element: ElementInfo, label: str, *, after: bool) -> _Distance | None:
    """Return the distance to the nearest such label before the element, or after it. None if there is no such label."""
    if label in _plain(whole_text(element.native)):
        return _Distance()
    model = page.model
    pattern = re.compile(re.escape(label), re.IGNORECASE)
    if after:
        mention = pattern.search(model.text, element.end)
    else:
        mention = max(pattern.finditer(model.text, 0, element.start), key=re.Match.start, default=None)
    if not mention:
        return None
    holder = [other for other in model.elements if other.start <= mention.start() and mention.end() <= other.end][-1]
    start, end = (element.end, mention.start()) if after else (mention.end(), element.start)
    between = (other for other in model.elements if start <= other.start < other.end <= end)
    return _Distance(end - start, sum(other.label == holder.label for other in between))


def _plain(text: str) -> str:
    return " ".join(text.lower().split())
