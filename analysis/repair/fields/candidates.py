"""The sets of elements in the new page that a broken field might now be."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from math import log

from analysis.base.errors import InputError
from analysis.extraction.document import ElementInfo
from analysis.extraction.selector import Selector
from analysis.extraction.value_traits import link_start
from analysis.extraction.value_types import pattern_of
from analysis.repair.elements.element_features import kind_of, name_words
from analysis.repair.elements.list_items import common_ancestor
from analysis.repair.elements.locator import locate
from analysis.repair.elements.match_features import Pair, chain_of
from analysis.repair.elements.page_metadata import VALUE_ATTRIBUTES, property_of
from analysis.repair.elements.page_roles import HEADINGS
from analysis.repair.fields.element_search import Followed
from analysis.repair.fields.field_profile import FieldProfile, Page
from analysis.repair.fields.labels import LabelConditions, keeps_labels
from analysis.repair.fields.other_data import OtherData
from analysis.repair.fields.scopes import Scopes
from analysis.repair.writing.selector_edits import loosened, tails
from analysis.repair.writing.selector_generator import write_selectors

Elements = list[ElementInfo]

_PLACES_FOLLOWED = 4
_GROUPS_BY_LOOKS = 10
_MOST_EDITS = 24
_MOST_TAILS = 6
_MOST_ELEMENTS = 5_000
_WIDER_ROWS = 1.8
_FEWEST_ROWS = 3


@dataclass(eq=False)
class Candidate:
    profile: FieldProfile
    sources: set[str] = field(default_factory=set)  # How it was found.
    selectors: list[Selector] = field(default_factory=list)  # Edits of the old one that give it.
    is_under_labels: bool = True  # If not, no selector may be written for it afresh.

    @property
    def elements(self) -> Elements:
        return self.profile.elements


class CandidateSearch:
    def __init__(self, pair: Pair, new: Page, old: FieldProfile, scopes: Scopes, *, is_volatile: bool) -> None:
        self._pair, self._page, self._old, self._scopes = pair, new, old, scopes
        self._other_data = OtherData(pair, old, is_volatile=is_volatile)
        self._selector, self._read = old.selector, new.reader(old.selector)
        self._candidates: dict[tuple[str, tuple[ElementInfo, ...]], Candidate] = {}
        self._is_single = len(old.filled) == 1

    def run(self, current: Elements, followed: Followed) -> list[Candidate]:
        if ending := self._behind_a_placeholder(current):
            self._add("other ending", current, ending)
            return list(self._true_to_labels())
        self._add("current", current, written=self._selector)
        self._add("followed", followed.elements)
        self._add_other_endings(followed)
        for odds in followed.odds:
            for element in islice(odds.chances, _PLACES_FOLLOWED):
                self._add_with_peers("near", element)
        self._add_by_role()
        self._add_by_looks()
        if not self._selector.is_absolute:
            self._add_edits(current)
        return list(self._true_to_labels())

    def _true_to_labels(self) -> Iterator[Candidate]:
        """Yield the candidates that stand under the selector's labels, or have a selector that still asks for them."""
        labels = LabelConditions(self._old, self._pair.rules)
        for candidate in self._candidates.values():
            candidate.is_under_labels = labels.hold_for(candidate.profile)
            if not candidate.is_under_labels:
                candidate.selectors = [edit for edit in candidate.selectors if keeps_labels(self._selector, edit)]
            if candidate.is_under_labels or candidate.selectors:
                yield candidate

    def _add(
        self, source: str, elements: Elements, selector: Selector | None = None, written: Selector | None = None
    ) -> None:
        selector = selector or self._selector
        if not written:
            if self._within is not None:
                elements = [element for element in elements if element in self._within]
            if selector.ending and self._old.values:
                elements = list(filter(self._read if selector is self._selector else bool, elements))
            if self._scopes.first:
                elements = self._first_in_each_row(elements)
        if not elements or (len(elements) > _MOST_ELEMENTS and source != "current"):
            return
        if (key := (selector.ending, tuple(elements))) not in self._candidates:
            profile = FieldProfile(self._page, elements, selector)
            if profile.lacks_values_of(self._old) or self._is_something_else(profile, source):
                return
            self._candidates[key] = Candidate(profile)
        self._candidates[key].sources.add(source)
        self._candidates[key].selectors += [written] if written else []

    def _is_something_else(self, new: FieldProfile, source: str) -> bool:
        """Tell whether it has another label or other data, or is a row in place of a column. Nothing outweighs that."""
        old = self._old
        if source != "current" and len(old.filled) > 1 and 0 < _WIDER_ROWS * old.for_each_row <= new.for_each_row:
            return old.columns == 1 < new.columns
        if source == "current" and self._other_data.has_taken_its_cell(new):
            return True
        if source != "current" and (self._fills_the_rows(new) or self._other_data.is_in(new)):
            return True
        pairs = ((old.sample[end], new.sample[end]) for end in (0, -1))
        return all(self._pair.rules.contradict(before, now) for before, now in pairs)

    def _fills_the_rows(self, new: FieldProfile) -> bool:
        """Tell whether it has several values in each row of a list, where the field had one."""
        before, now = self._scopes.old or [], self._scopes.new or []
        had_one = len(self._old.filled) == len(before) >= _FEWEST_ROWS
        return had_one and len(new.filled) >= _WIDER_ROWS * len(now) > 0

    def _first_in_each_row(self, elements: Elements) -> Elements:
        rows = set(self._scopes.new or ())
        firsts = {
            next((up for up in element.ancestry() if up in rows), None): element for element in reversed(elements)
        }
        return sorted(firsts.values(), key=lambda element: element.index)

    @cached_property
    def _within(self) -> set[ElementInfo] | None:
        rows = self._scopes.new
        return None if rows is None else {inner for row in rows for inner in self._page.model.inside(row)}

    @cached_property
    def _groups(self) -> dict[int, Elements]:
        groups = defaultdict(list)
        for element, setting in zip(self._page.model.elements, self._page.roles.settings, strict=True):
            groups[setting].append(element)
        return groups

    def _add_with_peers(self, source: str, element: ElementInfo) -> None:
        if self._selector.ending and self._old.values and not self._read(element):  # It may be a level up or down now.
            element = next(filter(self._read, [*chain_of(element), *self._page.model.inside(element)[:6]]), element)
        peers = self._groups[self._page.roles.settings[element.index]]
        if self._is_single:
            self._add(source, [element])
        if not self._is_single or len(peers) <= 3:
            self._add(source, peers)
        if not self._is_single and len(peers) > 1:
            self._add(source, next(column for column in _columns(peers) if element in column))
            self._add(source, [peer for peer in peers if peer.label == element.label])
            if kind_of(element) != element.tag:
                named = self._page.index.by_token[kind_of(element).removeprefix(element.tag)]
                self._add(source, [other for other in named if other.tag == element.tag])
                self._add(source, _with_like_siblings(peers))

    def _behind_a_placeholder(self, current: Elements) -> Selector | None:
        """Return the selector for a new attribute that holds the field's links, while its own has another."""
        old, attribute = self._old, self._selector.attribute
        if not attribute or not current or set(old.shapes) != {"a link"}:
            return None
        stand_ins = set(map(self._read, current))
        if len(stand_ins) > 1 or not stand_ins.isdisjoint(old.values):
            return None
        for name in filter(_is_plain, current[0].attributes):
            is_new = name not in old.sample[0].attributes
            kind = _kind_of_link(current[0].attributes[name])
            if is_new and kind == _kind_of_link(old.values[0]) != _kind_of_link(self._read(current[0])):
                return self._selector.reading(name)
        return None

    def _add_other_endings(self, followed: Followed) -> None:
        """Add the same elements with other endings, as a value can move to another attribute or to the text."""
        if not (attribute := self._selector.attribute) or self._selector.extent != "own":
            return
        still = self._elements(Selector(self._selector.language, self._selector.finder)) or followed.elements
        if still and not any(map(self._read, still)):
            names = [name for name in still[0].attributes if name not in (attribute, "class", "id", "style")]
            for name in [*filter(_is_plain, names[:8]), None]:
                self._add("other ending", still, self._selector.reading(name))

    def _add_by_role(self) -> None:
        roles, old = self._page.roles, self._old
        if roles.headline and old.roles["headline"] + old.roles["heading"]:
            self._add_with_peers("role", roles.headline)
        if roles.prose and old.roles["prose"] + old.roles["among_prose"] > 0.3:
            self._add_prose(roles.prose)
        if roles.headline and old.roles["after_headline"] + old.roles["lead"] > 0.1:
            later = self._page.model.elements[roles.headline.index + roles.headline.size :][:150]
            like = [
                element for element in later if element.text and 0.3 < len(element.text) / max(old.characters, 1) < 4
            ]
            for element in like[:3]:
                self._add_with_peers("role", element)
        for name in [name for name, echo in old.echoes.items() if echo > 0.6][:3]:
            self._add_echoes(name)
        for value in old.values[:2]:
            for element in self._page.index.by_text.get(value.lower() + " ", [])[-3:]:
                self._add_with_peers("same text", element)

    def _add_prose(self, prose: ElementInfo) -> None:
        inside, paragraphs = self._page.model.inside(prose), self._page.roles.paragraphs
        if self._old.roles["container"] > 0.5:
            for outer in islice(prose.ancestry(), 4):
                self._add("role", [outer])
        elif self._old.roles["heading"] > 0.5:
            for tag in sorted({element.tag for element in inside} & HEADINGS):
                self._add("role", [element for element in inside if element.tag == tag])
                self._add(
                    "role",
                    [element for element in inside if element.tag == tag and element.depth <= paragraphs[0].depth],
                )
            for heading in [element for element in inside if element.tag in HEADINGS][:3]:
                self._add_with_peers("role", heading)
        else:
            usual = paragraphs[len(paragraphs) // 2]
            self._add("role", [element for element in inside if element.tag == usual.tag])
            self._add(
                "role", [element for element in inside if (element.tag, element.depth) == (usual.tag, usual.depth)]
            )
            self._add_with_peers("role", usual)

    def _add_echoes(self, name: str) -> None:
        metadata, was_meta = self._page.roles.metadata, self._old.roles["meta"] > 0
        for value in metadata.values.get(name, [])[:3]:
            for element in self._page.index.by_text.get(" ".join(value.lower().split()) + " ", [])[-2:]:
                self._add("echo", [element], self._selector.reading(None) if self._selector.attribute else None)
        old_name = property_of(self._old.sample[0])
        for tag in metadata.tags.get(name, [])[: 4 if was_meta and name == old_name else 2]:
            attribute = next(attribute for attribute in VALUE_ATTRIBUTES if tag.attributes.get(attribute))
            self._add(
                "echo", [tag], None if attribute == self._selector.attribute else self._selector.reading(attribute)
            )

    def _add_by_looks(self) -> None:
        """Add the lists and columns of the page that a rough comparison finds worth a closer one."""
        old = self._old
        scored: list[tuple[float, int, int, Elements]] = []
        length, pattern = old.characters / max(len(old.values), 1), max(old.patterns, key=old.patterns.get, default="")  # type: ignore[arg-type]
        words = old.names | name_words(self._selector.finder)
        for peers in self._groups.values():
            for group in [peers] if self._is_single or peers[0].depth < 4 else _with_columns(peers):
                first = group[0 if self._is_single else len(group) // 2]
                if (self._within is not None and first not in self._within) or not (value := self._rough_value(first)):
                    continue
                score = 1.5 * min(len(words & name_words(" ".join(first.names))), 2) + (first.tag in old.tags)
                score -= abs(log(len(value) / max(length, 1))) + 0.6 * abs(log(len(group) / len(old.filled)))
                score += self._page.roles.is_main[first.index] + (length < 60 and pattern_of(value) == pattern)
                scored.append((-score, first.index, len(scored), group))
        for *_, group in sorted(scored)[:_GROUPS_BY_LOOKS]:
            self._add("looks", group[:1] if self._is_single and len(group) > 3 else group)

    def _rough_value(self, element: ElementInfo) -> str:
        if self._selector.attribute:
            return self._read(element)
        is_own = self._selector.ending and self._selector.extent == "own"
        return element.text if is_own else self._page.model.text_of(element, 20_000)

    def _add_edits(self, current: Elements) -> None:
        for edited in islice(dict.fromkeys(loosened(self._selector)), _MOST_EDITS):
            if (elements := self._elements(edited)) != current:
                self._add("edit", elements, written=edited)
        if current or self._scopes.new is not None:
            return
        language = self._selector.language
        for head, tail in islice(tails(self._selector), _MOST_TAILS):
            if not self._elements(Selector(language, head)):
                for outer in self._new_heads(head):
                    if self._elements(edited := self._selector.finding(outer.finder + tail)):
                        self._add("new head", self._elements(edited), written=edited)

    def _new_heads(self, head: str) -> Iterator[Selector]:
        """Yield selectors for what has taken the place of the container in which the old selector began."""
        old, selector = self._old, Selector(self._selector.language, head)
        with suppress(InputError):
            if not (olds := old.page.document.elements(selector)):
                return
            holder = next((element for element in olds if element.holds(old.sample[0])), olds[0])
            places = list(islice(locate(self._pair, holder).chances, 2))
            if (prose := self._page.roles.prose) and holder.holds(old.page.roles.prose or common_ancestor(olds)):
                places.append(prose)
            for place in dict.fromkeys(places):
                peers = self._groups[self._page.roles.settings[place.index]]
                yield from islice(write_selectors(self._page.document, peers if olds[1:] else [place], selector), 1)

    def _elements(self, selector: Selector) -> Elements:
        try:
            return self._scopes.in_new(self._page.document, selector)
        except InputError:  # An edit need not be valid.
            return []


def _with_like_siblings(peers: Elements) -> Elements:
    """Return the peers, and their siblings that have most of their classes, as a first item with its own look does."""
    usual = peers[len(peers) // 2]
    classes = set(usual.classes.split())
    parents = {peer.parent for peer in peers if peer.parent}
    siblings = (child for parent in parents for child in parent.children if child.tag == usual.tag)
    alike = {sibling for sibling in siblings if 2 * len(classes.intersection(sibling.classes.split())) >= len(classes)}
    return sorted(alike.union(peers), key=lambda element: element.index)


def _columns(peers: Elements) -> list[Elements]:
    """Split by the place of their table cell, or else by their own among their siblings."""
    columns = defaultdict(list)
    for peer in peers:
        columns[next((up for up in islice(peer.ancestry(), 4) if up.tag == "td"), peer).place].append(peer)
    return list(columns.values())


def _with_columns(peers: Elements) -> list[Elements]:
    columns = _columns(peers) if len(peers) > 3 and peers[0].parent is not peers[-1].parent else []
    return [peers, *columns] if 1 < len(columns) <= 12 else [peers]


def _is_plain(name: str) -> bool:
    return name.isascii() and name.replace("-", "").isalnum()


def _kind_of_link(link: str) -> tuple[str | None, str]:
    """Return what the links of one kind share: their host and first folder, and the type of their file."""
    return link_start(link), link.partition("?")[0].rpartition(".")[2][:5]
