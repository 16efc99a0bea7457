"""Groups pages by the template of their main content, with no samples."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from heapq import nlargest
from typing import Generic, TypeVar

from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.dom.template import Features, Template, merged, template_of
from analysis.formats.registry import parse_page

Key = TypeVar("Key")

SAME_TEMPLATE = 0.42
_LAYOUT_WEIGHT = 0.4
_FEATURES_KEPT = 60
_FEATURES_INDEXED = 12
_GROUPS_PER_FEATURE = 40
_GROUPS_COMPARED = 8


@dataclass
class Group(Generic[Key]):
    members: list[tuple[Key, Features]] = field(default_factory=list)
    centre: Features = field(default_factory=dict)

    def add(self, key: Key, profile: Features) -> None:
        self.members.append((key, profile))
        pull = max(1 / len(self.members), 0.1)
        moved = {
            k: (1 - pull) * self.centre.get(k, 0) + pull * profile.get(k, 0)
            for k in self.centre.keys() | profile.keys()
        }
        self.centre = _heaviest(moved, _FEATURES_KEPT)

    def ranked(self) -> list[tuple[Key, float]]:
        """Each member with its likeness to the group, the most typical first."""
        return sorted(
            ((key, likeness(profile, self.centre)) for key, profile in self.members), key=lambda pair: -pair[1]
        )


def profile_of(template: Template) -> Features:
    layout = {key: weight * _LAYOUT_WEIGHT for key, weight in template.layout.items()}
    return _heaviest(merged(merged(template.containers, template.names), layout), _FEATURES_KEPT)


def profile_of_input(page_input: PageInput) -> Features:
    return profile_of(template_of(parse_page(page_input, AnalysisOptions()).content))


def likeness(one: Features, other: Features) -> float:
    """Jaccard's coefficient, by weight."""
    shared = sum([min(one[key], other[key]) for key in one.keys() & other.keys()])
    whole = sum(one.values()) + sum(other.values()) - shared
    return shared / whole if whole else 1.0


def group_by_template(profiles: Iterable[tuple[Key, Features]]) -> list[Group[Key]]:
    """The largest first. A page is held only against the few groups that share its heaviest features."""
    groups: list[Group[Key]] = []
    index: dict[int, list[int]] = defaultdict(list)
    for key, profile in profiles:
        marks = list(_heaviest(profile, _FEATURES_INDEXED)) or [0]
        # A feature that many groups have, such as `div>p`, finds nothing that a rarer one would not.
        votes = Counter(number for mark in marks for number in index[mark][-_GROUPS_PER_FEATURE:])
        nearest = [
            (likeness(profile, groups[number].centre), number) for number, _ in votes.most_common(_GROUPS_COMPARED)
        ]
        alike, number = max(nearest, default=(0.0, 0))
        if alike < SAME_TEMPLATE:
            number = len(groups)
            groups.append(Group())
            for mark in marks:
                index[mark].append(number)
        groups[number].add(key, profile)
    return sorted(groups, key=lambda group: -len(group.members))


def _heaviest(features: Features, most: int) -> Features:
    return {key: features[key] for key in nlargest(most, features, key=features.__getitem__)}
