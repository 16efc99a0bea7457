"""The evidence that a candidate is the old field. `candidate_weights.py` gives each piece's worth."""

from contextlib import suppress
from functools import cached_property
from math import log
from statistics import fmean

from analysis.base.errors import InputError
from analysis.extraction.document import ElementInfo
from analysis.extraction.selector import Selector
from analysis.extraction.selector_syntax import branches
from analysis.extraction.value_types import WORDS
from analysis.repair.elements.element_features import name_words, overlap
from analysis.repair.elements.locator import log_odds
from analysis.repair.elements.match_features import Evidence, Pair, chain_of
from analysis.repair.fields.candidates import Candidate
from analysis.repair.fields.element_search import Followed
from analysis.repair.fields.field_profile import FieldProfile, Page
from analysis.repair.fields.scopes import Scopes
from analysis.repair.writing.selector_edits import last_steps


class CandidateEvidence:
    def __init__(self, pair: Pair, new: Page, old: FieldProfile, scopes: Scopes, followed: Followed) -> None:
        self._pair, self._page, self._old, self._scopes, self._followed = pair, new, old, scopes, followed

    def for_none(self) -> Evidence:
        """That the field is not on the new page."""
        old, pair = self._old, self._pair
        return {
            "none": 1.0,
            "none_elements_gone": self._followed.gone,
            "none_followed": float(not self._followed.elements),
            "none_same_template": self._same_template,
            "none_same_record": self._same_record,
            "none_text_lost": self._same_record * (1 - self._old_words_kept),
            "none_neighbours_kept": fmean(self._has_its_parent(one) for one in old.sample[:3]),
            "none_essential": max(old.roles["headline"], old.roles["prose"]),
            "none_list": min(log(len(old.filled)) / 4, 1),
            "none_tree_kept": pair.tree_kept,
        }

    def of(self, candidate: Candidate, rivals: list[Candidate]) -> Evidence:
        new = candidate.profile
        return self._by_source(candidate, rivals) | self._by_values(new) | self._by_role(new) | self._by_elements(new)

    def _by_source(self, candidate: Candidate, rivals: list[Candidate]) -> Evidence:
        sources, old, new = candidate.sources, self._old, candidate.profile
        is_current = "current" in sources
        edits = [] if is_current else candidate.selectors[:2]
        return {
            "current": float(is_current),
            "current_by_name": float(is_current and not old.selector.is_positional),
            "current_same_template": is_current * self._same_template,
            "current_lost_branch": is_current * self._lost_branches,
            "current_far_fewer": is_current * min(max(log((old.characters + 20) / (new.characters + 20)) - 1, 0), 3),
            "current_lost_items": self._lost_items(candidate, rivals) if is_current else 0,
            "followed": float("followed" in sources),
            "followed_single": float("followed" in sources and len(old.elements) == 1),
            "followed_no_text": float("followed" in sources and not old.values),
            "followed_same_record": ("followed" in sources) * self._same_record,
            "edit": float("edit" in sources),
            "new_head": float("new head" in sources),
            "reads_old_page": float(any(self._on_old_page(edit) == old.elements for edit in edits)),
            "misreads_old_page": float(
                bool(edits) and all(len(self._on_old_page(e)) > len(old.elements) for e in edits)
            ),
            "by_role": float("role" in sources),
            "other_ending": float(new.selector.ending != old.selector.ending and "other ending" not in sources),
            "same_finder": float("other ending" in sources),
            "passes_last_step": fmean(one in self._passing for one in new.sample),
        }

    def _by_values(self, new: FieldProfile) -> Evidence:
        old = self._old
        words, same = overlap(old.words, new.words), old.text.lower() == new.text.lower() != ""
        length = _distance(old.characters / len(old.filled) + 3, new.characters / len(new.filled) + 3)
        total = _distance(old.characters + 5, new.characters + 5)
        is_short = old.characters < 80 * len(old.filled)
        stays = fmean(self._was_another(value) for value in new.values[:6] or [""])
        return {
            "same_values": float(same),
            "same_words": words,
            "same_words_same_record": words**2 * self._same_record,
            "other_words_same_record": (1 - words) * self._same_record * self._old_words_kept,
            "other_length": length,
            "other_length_short": length * is_short,
            "other_total": total,
            "other_total_same_record": min(total, 1) * self._same_record,
            "other_count": _distance(len(old.filled), len(new.filled)),
            "other_count_single": float(len(old.filled) == 1 < len(new.filled)),
            "other_count_list": float(len(new.filled) == 1 and len(old.filled) > 2),
            "other_row_width": _distance(old.for_each_row, new.for_each_row)
            if old.for_each_row * new.for_each_row
            else 0,
            "other_variety": abs(old.variety - new.variety),
            "same_shape": overlap_of(old.shapes, new.shapes) * (1 - old.shapes.get(WORDS, 0)),
            "other_shape": 1 - overlap_of(old.shapes, new.shapes),
            "same_pattern": overlap_of(old.patterns, new.patterns) * is_short,
            "other_characters": 1 - overlap_of(old.characters_used, new.characters_used),
            "other_fields_text": stays,
            "only_some_peers": self._share_of_peers(old) * (1 - self._share_of_peers(new)),
        }

    def _by_role(self, new: FieldProfile) -> Evidence:
        old, evidence = self._old, {}
        for role, was in old.roles.items():
            evidence[f"role_{role}"] = min(was, new.roles[role])
            evidence[f"lost_{role}"] = max(was - new.roles[role], 0)
            evidence[f"gained_{role}"] = max(new.roles[role] - was, 0)
        known = self._page.roles.metadata.values
        echo = max((min(was, new.echoes.get(name, 0)) for name, was in old.echoes.items()), default=0)
        return evidence | {
            "same_echo": echo,
            "lost_echo": max((was for name, was in old.echoes.items() if name in known), default=echo) - echo,
            "gained_echo": max((now for name, now in new.echoes.items() if name not in old.echoes), default=0)
            * (echo == 0),
        }

    def _by_elements(self, new: FieldProfile) -> Evidence:
        old, pair = self._old, self._pair
        links = {link for element in new.filled[:200] for link in chain_of(element)}
        chance = fmean(odds.of(links) for odds in self._followed.odds)
        pairs = dict.fromkeys([(old.sample[0], new.sample[0]), (old.sample[-1], new.sample[-1])])
        pieces = [pair.presence(one, other) for one, other in pairs]
        hint = old.names | name_words(old.selector.finder) - _SYNTAX
        return {
            "located": chance,
            "located_at_all": log(chance + 0.003) / 6 + 1,
            "likeness": fmean(map(log_odds, pieces)) / 10,
            **{f"element_{name}": fmean(one[name] for one in pieces) for name in _ELEMENT_EVIDENCE},
            "same_tags": overlap_of(old.tags, new.tags),
            "same_names": _jaccard(old.names, new.names),
            "same_outer_names": _jaccard(old.outer_names, new.outer_names),
            "named_in_selector": min(len(hint & new.names), 2) / 2,
            "same_term": fmean(pair.rules.share_a_term(one, other) for one, other in pairs),
            "ruled_out": fmean(pair.rules.rule_out(one, other) for one, other in pairs),
            "other_elements_place": fmean(self._was_elsewhere(one) for one in new.sample[:3]),
            "other_settings": min(log(len({self._page.roles.settings[one.index] for one in new.filled})), 2) / 2,
            "other_nested": float(any(a.holds(b) for a, b in zip(new.filled[:30], new.filled[1:], strict=False))),
        }

    @cached_property
    def _same_record(self) -> float:
        old, new = self._old.page.roles, self._page.roles
        texts = [
            page.model.text_of(page.paragraphs[len(page.paragraphs) // 2]) for page in (old, new) if page.paragraphs
        ]
        return (
            1.0 if texts and texts[0][:80] in new.model.text and self._pair.text_kept > 0.4 else self._pair.text_kept**3
        )

    @cached_property
    def _same_template(self) -> float:
        old, new = (
            {token for token in index.by_token if token[0] == "."} for index in (self._pair.old, self._pair.new)
        )
        return len(old & new) / len(old) if old else self._pair.tree_kept

    @cached_property
    def _old_words_kept(self) -> float:
        words = self._old.words
        return sum(w for word, w in words.items() if word in self._pair.new.word_counts) / (sum(words.values()) or 1)

    @cached_property
    def _passing(self) -> set[ElementInfo]:
        with suppress(InputError):
            if last := last_steps(self._old.selector):
                return set(self._page.document.elements(last))
        return set()

    @cached_property
    def _lost_branches(self) -> float:
        """The share of the old values that came from branches of a union which now find nothing."""
        old, lost = self._old, 0
        parts = [old.selector.finding(branch) for branch in branches(old.selector.finder, old.selector.language)]
        with suppress(InputError):
            for part in parts if len(parts) > 1 else ():
                if not self._page.document.elements(part, self._scopes.new) and (olds := self._on_old_page(part)):
                    lost += FieldProfile(old.page, olds, part).characters
        return min(lost / max(old.characters, 1), 1)

    def _lost_items(self, current: Candidate, rivals: list[Candidate]) -> float:
        """The share that it misses of what an edit finds, where the two read the old page alike."""
        held, lost = set(current.elements), 0.0
        for rival in rivals:
            is_wider = rival.selectors and rival.profile.characters and held < set(rival.elements)
            if is_wider and self._on_old_page(rival.selectors[0]) == self._old.elements:
                lost = max(lost, 1 - current.profile.characters / rival.profile.characters)
        return lost

    def _on_old_page(self, selector: Selector) -> list[ElementInfo]:
        return self._scopes.in_old(self._old.page.document, selector)

    def _was_another(self, value: str) -> bool:
        """The old page had this very text, and it was not the field's."""
        holders = self._pair.old.by_text.get(value.lower() + " ", ())
        return bool(holders) and value[:200].lower() not in self._old_text

    @cached_property
    def _old_text(self) -> str:
        return " ".join(self._old.values).lower()

    @cached_property
    def _old_related(self) -> set[ElementInfo]:
        return {link for element in self._old.elements[:300] for link in chain_of(element)}

    def _was_elsewhere(self, element: ElementInfo) -> bool:
        """The old page had elements of its name, and none was the field's."""
        if not element.names:
            return False
        same = [one for one in self._pair.old.by_token.get(element.names[0], ()) if one.label == element.label]
        return bool(same) and self._old_related.isdisjoint(same)

    def _has_its_parent(self, old: ElementInfo) -> bool:
        partner = self._pair.partner(old.parent)
        return partner is not None and old.parent is not None and partner.label == old.parent.label

    def _share_of_peers(self, profile: FieldProfile) -> float:
        roles = profile.page.roles
        setting = roles.settings[profile.sample[len(profile.sample) // 2].index]
        return sum(roles.settings[one.index] == setting for one in profile.elements) / roles.settings.count(setting)


_SYNTAX = name_words("div span class contains text not and starts with position following sibling ancestor descendant")
_ELEMENT_EVIDENCE = (
    *("kindred_tag", "same_id", "classes", "same_role", "around", "before", "after", "same_word_before"),
    *("heading", "same_tags_above", "same_place", "same_rank", "telling_word", "distance", "same_landmarks"),
)


def overlap_of(one: dict[str, float], other: dict[str, float]) -> float:
    """Of two sets of shares that each add up to 1."""
    return sum(min(share, other.get(name, 0)) for name, share in one.items()) if one or other else 1.0


def _distance(one: float, other: float) -> float:
    return min(abs(log(one / other)), 4) / 2


def _jaccard(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / len(one | other) if one and other else 0.0
