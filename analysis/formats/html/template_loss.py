"""How much of one template another has lost, and whether that amounts to a redesign."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import combinations

from analysis.diff.alignment import Alignment
from analysis.diff.edits import Kind
from analysis.dom.class_names import template_names
from analysis.dom.main_content import Content
from analysis.dom.template import Features, Section, Template, is_item, key_of, merged, order_key, relation
from analysis.dom.tree import Node
from analysis.formats.page_format import Loss

# The share of each that must be lost for a major change. On real histories, ordinary days lose up to 0.25 of the
# names and of the layout, and redesigns lose 0.6 or more of the names.
_NAMES = 0.52
_INNER_NAMES = 0.8
_LAYOUT = 0.62
_LAYOUT_WITHOUT_NAMES = 0.45
_SPELLINGS = 0.8
_ORDER = 0.3
_REMOVED = 0.38
# Under this weight, names are too few to judge by: it is about that of a list's item and one of its fields.
_ENOUGH_NAMES = 1.3
_MOST_SECTIONS_ALIKE = 4


def template_loss(
    old: Template, new: Template, volatility: Mapping[int, float], alignment: "Aligned | None" = None
) -> Loss:
    """`volatility` says how much each feature has come and gone of late: the restless ones are not missed."""
    present = new.keys
    names, names_weight = _lost(merged(old.containers, old.names), present, volatility)
    inner, inner_weight = _lost(old.names, present, volatility)
    spellings, spellings_weight = _lost(old.spellings, present, volatility)
    layout, _ = _lost(old.layout, present, volatility)
    # Where most names are generated, the few that seem meaningful are not to be trusted.
    named = names_weight >= max(0.9, 0.3 * spellings_weight)
    signs = [
        Loss(layout / (_LAYOUT if named else _LAYOUT_WITHOUT_NAMES), f"{layout:.0%} of its tag layout is gone"),
        Loss(_disorder(old.sections, new.sections, volatility) / _ORDER, "its sections were moved about"),
    ]
    if named:
        agreed = spellings / (0.7 * _NAMES)
        signs.append(Loss(min(names / _NAMES, agreed), f"{names:.0%} of its ids and classes are gone"))
        if inner_weight >= _ENOUGH_NAMES:
            signs.append(Loss(min(inner / _INNER_NAMES, agreed), f"{inner:.0%} of the ids and classes in it are gone"))
    if alignment:
        removed = alignment.removed(present, volatility)
        signs.append(Loss(removed / _REMOVED, f"sections with {min(removed, 1):.0%} of it were removed"))
        if spellings_weight >= _ENOUGH_NAMES and spellings > _SPELLINGS / 2:
            # Generated names rotate with every build, so they count only when the tree has changed too.
            rebuilt = min(spellings / _SPELLINGS, max(alignment.unpaired() / 0.35, layout / 0.3))
            signs.append(Loss(rebuilt, "it was rebuilt, with other classes on another tree"))
    return max(signs)


def distance(one: Template, other: Template) -> float:
    """About 0 for the same template, and 1 or more for a redesign either way."""
    spellings = max(_lost(a.spellings, b.keys, {})[0] for a, b in ((one, other), (other, one)))
    # The spellings settle what the rest cannot tell apart.
    return max(template_loss(one, other, {}), template_loss(other, one, {})).strength + spellings / 4


@dataclass(frozen=True)
class Aligned:
    """What an alignment says of the old page's main content."""

    alignment: Alignment
    content: Content
    all_gone: bool = False

    def removed(self, present: Collection[int], volatility: Mapping[int, float]) -> float:
        """The share of the content in sections that left no trace. An unnamed one may be only a passage of text."""
        share, forward = float(self.all_gone), self.alignment.mapping.forward
        changes, columns = self.alignment.changes, self.content.tree.columns
        times = Counter(change.node.label for change in changes if change.kind in (Kind.DELETED, Kind.SHRANK))
        for change in changes:
            is_list = change.kind is Kind.SHRANK
            if change.kind is Kind.DELETED or (is_list and len(change.others) <= _MOST_SECTIONS_ALIKE):
                for node in change.others or (change.node,):
                    if times[change.node.label] > 2 and is_item(columns, columns.parents[node.index]):
                        continue  # A part of each of a list's items is no section.
                    if missed := _missed(node, present, volatility, is_list=is_list):
                        left = (node.size - forward[node.index : node.index + node.size].count(None)) / node.size
                        # One long paragraph is much of the text, but little of the template.
                        extent = min(self.content.share(node), 3 * node.size / max(len(self.content.indexes), 1))
                        share += extent * missed * (1 - left)
        return share

    def unpaired(self) -> float:
        """The share of the main content's kinds of place that have no counterpart with the same tag."""
        mapping = self.alignment.mapping
        places: dict[tuple[int, str], bool] = {}
        for node in self.content.nodes:
            partner = mapping.new_of(node)
            place = node.depth, node.tag + node.classes
            places[place] = places.get(place, False) or (partner is not None and partner.tag == node.tag)
        return 1 - sum(places.values()) / len(places) if places else 0.0


def _missed(node: Node, present: Collection[int], volatility: Mapping[int, float], *, is_list: bool) -> float:
    """How surely a deleted node was a section of the template, from 0 to 1."""
    if is_list and node.tag not in ("div", "section"):
        return 0.0
    names = template_names(node.id, node.classes)
    gone = [name for name in names if key_of(name) not in present]
    if gone and (gone[0].startswith("#") or 2 * len(gone) >= len(names)):
        return _trust(key_of(gone[0]), volatility)
    return 0.0 if is_list or names else 0.5


def _trust(key: int, volatility: Mapping[int, float]) -> float:
    return 1 / (1 + 2 * volatility.get(key, 0) ** 2)


def _lost(old: Features, present: Collection[int], volatility: Mapping[int, float]) -> tuple[float, float]:
    """The share of the features' weight that is not present, and that whole weight."""
    whole = sum(old.values())
    kept = sum(weight for key, weight in old.items() if key in present)
    lost = sum(weight * _trust(key, volatility) for key, weight in old.items() if key not in present)
    return (lost / (kept + lost) if lost else 0.0), whole


def _disorder(old: list[Section], new: list[Section], volatility: Mapping[int, float]) -> float:
    """The weighted share of the pairs of sections that stand otherwise to each other."""
    now = {section[0]: section for section in new}
    whole = changed = 0.0
    for one, other in combinations([section for section in old if section[0] in now], 2):
        before, after = relation(one, other), relation(now[one[0]], now[other[0]])
        if (before, after) != ("holds", "holds"):
            whole += one[1] * other[1]
            changed += one[1] * other[1] * (before != after) * _trust(order_key(one[0], other[0]), volatility)
    # Two small sections that trade places are not the page reorganised.
    return changed / max(whole, 0.2)
