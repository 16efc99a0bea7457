"""The evidence that an element of the new page is one from the old. `match_weights.py` gives each piece's worth."""

from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cached_property
from itertools import islice

from analysis.diff.node_matcher import map_nodes
from analysis.extraction.document import Document, ElementInfo
from analysis.extraction.value_types import EMPTY, WORDS
from analysis.repair.elements.anchors import Anchors
from analysis.repair.elements.element_features import Bag, Index, Traits, kind_of, overlap, words_in
from analysis.repair.elements.match_rules import MatchRules

Evidence = dict[str, float]

_FAMILIES = (
    {"h1", "h2", "h3", "h4", "h5", "h6"},
    {"li", "p", "dd", "tr", "article"},
    {"a", "button"},
    {"span", "div", "b", "strong", "em", "i", "data", "time", "td", "dd", "p"},
    {"ul", "ol", "table", "dl"},
    {"input", "textarea", "select"},
    {"div", "section", "article", "main", "aside", "header", "footer", "nav"},
)
_MOST_BY_TOKEN = 22
_MOST_BY_WORD = 10
_LONGEST_POSTING = 400
_WORDS_SOUGHT = 8
_PLACES_PER_WORD = 6


class Pair:
    """An old and a new page, matched as whole trees and indexed."""

    def __init__(self, old: Document, new: Document) -> None:
        self.old, self.new = Index(old.model), Index(new.model)
        self._mapping = map_nodes(old.model.tree, new.model.tree)
        self.rules = MatchRules(old.model, new.model)
        self._anchors = Anchors(self.old, self.new)

    @cached_property
    def text_kept(self) -> float:
        """How much of the page's wording is still there. Where little is, other text is no sign of a stranger."""
        rare = [word for word, count in self.old.word_counts.items() if count <= 2]
        return sum(word in self.new.word_counts for word in rare) / len(rare) if rare else 0.0

    @cached_property
    def tree_kept(self) -> float:
        return self._mapping.matched / len(self.old.model.elements)

    def partner(self, old: ElementInfo | None) -> ElementInfo | None:
        index = self._mapping.forward[old.index] if old else None
        return None if index is None else self.new.model.elements[index]

    def candidates(self, old: ElementInfo, selected: Collection[ElementInfo]) -> list[ElementInfo]:
        """The few dozen that are worth weighing."""
        traits = self.old.traits(old)
        found = [*islice(selected, 6), *self._by_tokens(traits), *self._by_words(traits), *self._by_place(old)]
        found += self.new.by_text.get(traits.key, [])[:8] + self._by_label(traits)
        chains = [link for element in found for link in chain_of(element)[:4] if link.tag == old.tag or link.text]
        found += chains + self.rules.under_its_term(old)
        return [element for element in dict.fromkeys(found) if not self.rules.rule_out(old, element)]

    def _by_tokens(self, traits: Traits) -> list[ElementInfo]:
        votes: dict[ElementInfo, float] = defaultdict(float)
        wanted = traits.tokens | {f"~{word}": weight for word, weight in traits.around.items()}
        for token, weight in wanted.items():
            holders = self.new.by_token.get(token, ())
            if len(holders) <= _LONGEST_POSTING:
                vote = weight * self.new.rarity(token)
                for element in holders:
                    votes[element] += vote
        best = sorted(votes, key=lambda element: (-votes[element], element.index))
        kinds: Counter[str] = Counter()
        varied = []
        for element in best[:200]:
            kinds[element.label] += 1
            varied += [element] if kinds[element.label] <= 3 else []
        # The names may have passed to a container of the element.
        inner = [first for element in varied[:6] if (first := self._first_within(element, traits.element.tag))]
        return varied[:_MOST_BY_TOKEN] + inner

    def _first_within(self, element: ElementInfo, tag: str) -> ElementInfo | None:
        return next(
            (
                inner
                for inner in self.new.model.elements[element.index + 1 : element.index + min(element.size, 40)]
                if inner.tag == tag
            ),
            None,
        )

    def _by_words(self, traits: Traits) -> list[ElementInfo]:
        counts, length = self.new.word_counts, max(len(traits.text), traits.element.end - traits.element.start)
        votes: dict[ElementInfo, float] = defaultdict(float)
        for word in sorted(
            (word for word in traits.words if counts[word]), key=lambda word: counts[word] - len(word) / 20
        )[:_WORDS_SOUGHT]:
            for offset in self._places(word):
                for element in self.new.at_offset(offset).ancestry():
                    size = element.end - element.start
                    if size > 4 * length + 30:
                        break
                    votes[element] += min(size, length) / max(size, length) / counts[word] ** 0.5
        return sorted(votes, key=lambda element: -votes[element])[:_MOST_BY_WORD]

    def _by_label(self, traits: Traits) -> list[ElementInfo]:
        """What follows the words that it followed."""
        found = []
        for word in {traits.word_before, *sorted(traits.heading, key=traits.heading.__getitem__)[-1:]} - {""}:
            for offset in self._places(word)[:3]:
                label = self.new.at_offset(offset)
                after = self.new.model.elements[label.index + 1 : label.index + label.size + 12]
                found += [element for element in after if element.text][:1] + [
                    s for s in after if s.tag == traits.element.tag
                ][:1]
        return found

    def _places(self, word: str) -> list[int]:
        places: list[int] = []
        text, offset = self.new.lowered, -1
        for _ in range(60):
            if len(places) == _PLACES_PER_WORD or (offset := text.find(word, offset + 1)) < 0:
                break
            if not word.isascii() or not (
                text[offset - 1].isalpha() or (word.isdigit() and text[offset - 1].isdigit())
            ):
                places.append(offset)
        return places

    def _by_place(self, old: ElementInfo) -> list[ElementInfo]:
        parent = self.partner(old.parent)
        siblings = (
            [element for element in parent.children if element.tag == old.tag or len(parent.children) < 6][:5]
            if parent
            else []
        )
        elements = self.new.model.elements
        expected = [elements[index] for index in self._anchors.expected(old) if 0 <= index < len(elements)]
        if images := self._anchors.within(old):
            around = (
                element
                for element in elements[images[len(images) // 2]].ancestry()
                if old.size / 4 <= element.size <= 4 * old.size
            )
            expected += islice(around, 5)
        return [element for element in (self.partner(old), self._at_same_path(old), *siblings, *expected) if element]

    def _at_same_path(self, old: ElementInfo) -> ElementInfo | None:
        here: ElementInfo | None = self.new.model.elements[0]
        for step in reversed(list(old.ancestry())[:-1]):
            alike = [child for child in here.children if child.tag == step.tag] if here else []
            here = alike[step.place - 1] if alike and step.place <= len(alike) else None
        return here

    def absence(self, old: ElementInfo) -> Evidence:
        """The evidence that it has no counterpart."""
        traits, home = self.old.traits(old), self.partner(old.parent)
        return {
            "gone": 1.0,
            "gone_parent_shrank": float(home is not None and home.size < (old.parent or old).size),
            "gone_parent_unpaired": float(home is None),
            "gone_headline": float(old.tag in ("h1", "title", "meta")),
            "gone_neighbours_lost": self._lost(traits.before | traits.after),
            "gone_names_lost": sum(w for word, w in traits.around.items() if f"~{word}" not in self.new.by_token)
            / (sum(traits.around.values()) or 1),
            "gone_unpaired": float(self.partner(old) is None),
            "gone_text_lost": self.text_kept * self._lost(traits.words),
            "gone_page_rewritten": 1 - self.text_kept,
            "gone_tree_kept": self.tree_kept,
            "gone_link": float(bool(traits.link)),
            "gone_container": float(old.size > 8),
        }

    def _lost(self, words: Bag) -> float:
        return (
            sum(weight for word, weight in words.items() if word not in self.new.word_counts) / sum(words.values())
            if words
            else 0.0
        )

    def presence(self, old: ElementInfo, new: ElementInfo) -> Evidence:
        a, b = self.old.traits(old), self.new.traits(new)
        return _by_name(a, b) | self._by_text(a, b) | _by_surroundings(a, b) | self._by_tree(a, b)

    def _by_text(self, a: Traits, b: Traits) -> Evidence:
        alike, same = overlap(a.words, b.words), bool(a.text) and a.text.lower() == b.text.lower()
        differs = float(bool(a.text) and alike < 0.25)
        # Numbers are expected to change.
        wording = differs * (a.shape == WORDS and not any(map(str.isdigit, a.text)))
        return {
            "same_text": float(same),
            "same_rare_text": same * min(sum(a.words.values()) / 2, 1),
            "words": alike,
            "many_words": alike**2 * min(len(a.words) / 5, 1),
            "other_wording_on_same_page": wording * self.text_kept,
            "text_length": min(len(a.text), len(b.text)) / max(len(a.text), len(b.text)) if a.text else 0.0,
            "text_lost_or_gained": float(bool(a.text) != bool(b.text)),
            "same_shape": float(a.shape == b.shape and a.shape not in (WORDS, EMPTY)),
            "other_shape": float(a.shape != b.shape and bool(a.text and b.text)),
            "same_outline": float(a.pattern == b.pattern and "9" in a.pattern),
            "text_is_anothers": float(not same and _held_by_another(self.old, b.key, a.element)),
            "own_text_elsewhere": float(not same and _held_by_another(self.new, a.key, b.element)),
        }

    def _by_tree(self, a: Traits, b: Traits) -> Evidence:
        old, new = a.element, b.element
        paired = self._mapping.backward[new.index]
        rival = None if paired is None else self.old.model.elements[paired]
        old_form, new_form = self._mapping.old.columns.form, self._mapping.new.columns.form
        settled = rival is not None and rival is not old and not rival.holds(old) and not old.holds(rival)
        was, now = (old.parent or old).children, (new.parent or new).children
        in_slot = len(was) == len(now) and old.parent and new.parent and was.index(old) == now.index(new)
        return {
            "anchors_within": self._anchors.shared(old, new),
            "anchor_before": self._anchors.agreement_before(old, new),
            "anchor_after": self._anchors.agreement_after(old, new),
            "others_anchor": float(self._anchors.claimed_by_another(old, new)),
            "same_slot": float(bool(in_slot) and self.partner(old.parent) is new.parent),
            "telling_word": max(
                (
                    self.old.spread(word) * self.new.spread(word) * min(a.near[word], b.near[word])
                    for word in a.near.keys() & b.near.keys()
                ),
                default=0.0,
            )
            ** 0.5,
            "paired_with_an_equal": float(
                settled and paired is not None and old_form(paired) == new_form(new.index) != old_form(old.index)
            ),
            "paired_with_another": float(settled and rival is not None and rival.label == new.label != old.label),
            "distance": abs(old.start / len(self.old.lowered) - new.start / len(self.new.lowered)) ** 0.5,
        }


def chain_of(element: ElementInfo) -> list[ElementInfo]:
    """It, and the elements around and in it that hold nothing else: one place on the page."""
    top = element
    while top.parent and _is_all_of(top, top.parent):
        top = top.parent
    chain = [top]
    while inner := next((child for child in chain[-1].children[:6] if _is_all_of(child, chain[-1])), None):
        chain.append(inner)
    return chain if element in chain else [element]


def _is_all_of(child: ElementInfo, parent: ElementInfo) -> bool:
    if parent.tag in ("html", "head", "body"):
        return False
    return (child.start, child.end) == (parent.start, parent.end) and (
        child.end > child.start or len(parent.children) == 1
    )


def _held_by_another(index: Index, key: str, element: ElementInfo) -> bool:
    holders = index.by_text.get(key, ()) if len(words_in(key)) and len(key) > 3 else ()
    return any(not holder.holds(element) and not element.holds(holder) for holder in holders[:5])


def _by_name(a: Traits, b: Traits) -> Evidence:
    old, new = a.element, b.element
    shared = a.tokens.keys() & b.tokens.keys()
    roles = [a.roles[name] == b.roles[name] for name in a.roles.keys() & b.roles.keys()]

    def rarest(signs: str) -> float:
        return max((min(a.tokens[token], b.tokens[token]) for token in shared if token[0] in signs), default=0.0)

    return {
        "same_tag": float(old.tag == new.tag),
        "same_rare_tag": min(a.tokens[old.tag], b.tokens[new.tag]) * (old.tag == new.tag),
        "kindred_tag": float(old.tag == new.tag or any({old.tag, new.tag} <= family for family in _FAMILIES)),
        "headline": float(new.tag == "h1" and bool(a.text) and a.text == b.text),
        "same_id": rarest("#"),
        "classes": overlap(a.classes, b.classes),
        "rare_class": rarest("."),
        "name_words": overlap(a.names, b.names),
        "same_role": rarest("@"),
        "other_role": float(not all(roles)),
        "same_link": float(bool(a.link) and a.link == b.link),
        "same_link_end": rarest("^"),
        "same_saying": rarest("="),
        "both_leaves": float(old.size == new.size == 1),
        "size_of_container": (min(old.size, new.size) / max(old.size, new.size)) ** 2 * (old.size > 4),
        "same_id_in_place": float(bool(old.id) and old.id == new.id and a.places == b.places),
        "only_one_of_its_tag": float(old.tag == new.tag and a.tokens[old.tag] == b.tokens[new.tag] == 1),
        "size": min(old.size, new.size) / max(old.size, new.size),
    }


def _by_surroundings(a: Traits, b: Traits) -> Evidence:
    old, new = a.element, b.element
    climbed = next((level for level, (x, y) in enumerate(zip(a.tags, b.tags, strict=False)) if x != y), 6)
    return {
        "around": overlap(a.around, b.around),
        "names_around": _covered(a.names, b.around),
        "same_parent_kind": float(bool(old.parent and new.parent and kind_of(old.parent) == kind_of(new.parent))),
        "same_tags_above": min(climbed, 6) / 6,
        "same_tags_to_the_root": float(a.tags == b.tags),
        "same_places_above": _share_equal(a.places, b.places) if a.tags == b.tags else 0.0,
        "same_place": float(old.tag == new.tag and a.places[0] == b.places[0]),
        "other_part": float(("head" in a.tags) != ("head" in b.tags)),
        "same_landmarks": float(all((tag in a.tags) == (tag in b.tags) for tag in ("nav", "footer", "aside", "form"))),
        "before": overlap(a.before, b.before),
        "same_word_before": float(a.word_before == b.word_before != ""),
        "after": overlap(a.after, b.after),
        "heading": overlap(a.heading, b.heading),
        "same_rank": float(a.rank[0] == b.rank[0]),
        "first_of_a_list": float(a.rank[0] == b.rank[0] == 0 and min(a.rank[1], b.rank[1]) > 1),
        "listed_alike": float((a.rank[1] > 2) == (b.rank[1] > 2)),
    }


def _share_equal(one: list[int], other: list[int]) -> float:
    return (sum(x == y for x, y in zip(one, other, strict=True)) / len(one)) ** 3


def _covered(one: Bag, other: Bag) -> float:
    return sum(weight for word, weight in one.items() if word in other) / sum(one.values()) if one else 0.0
