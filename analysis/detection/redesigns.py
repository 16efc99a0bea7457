"""Major or minor: a capture's template against the one before, those seen earlier, and the one it began as."""

from dataclasses import dataclass, field, replace

from analysis.base.page_input import Sensitivity
from analysis.detection.template_loss import Aligned, Loss, distance, reordered_pairs, template_loss
from analysis.dom.template import Template

_MAJOR_AT: dict[Sensitivity, float] = {"low": 1.4, "normal": 1.0, "high": 0.5}
# Ordinary edits add up over years, so drift must go further than a single change.
_DRIFT_MARGIN = 1.15
_SAME_VARIANT = 0.6
_MOST_VARIANTS = 4
# Each capture, what is remembered of a feature's coming or going fades by this much.
_COOLING = 0.9
_COLD = 0.2
_MOST_HEATED = 300


@dataclass(frozen=True)
class Variant:
    id: int  # The capture that brought it in.
    template: Template


@dataclass(frozen=True)
class Lineage:
    """The templates that a page has had."""

    origin: Variant  # The present template as it began, which drift is measured from.
    latest: Template
    others: tuple[Variant, ...] = ()
    heat: dict[int, float] = field(default_factory=dict)

    @classmethod
    def begun_by(cls, capture_id: int, template: Template) -> "Lineage":
        return cls(Variant(capture_id, template.heaviest()), template.heaviest())

    def cooled(self) -> "Lineage":
        return replace(self, heat={key: round(heat * _COOLING, 3) for key, heat in self.heat.items() if heat > _COLD})


@dataclass(frozen=True)
class Judgement:
    lineage: Lineage
    loss: Loss
    major: bool = False
    drifted: bool = False
    returned: bool = False

    @property
    def severity(self) -> int:
        """From 1 to 49 for a minor change, and from 50 to 100 for a major one."""
        if self.major:
            return max(50, min(100, round(50 + 60 * (self.loss.strength - 1))))
        return 10 if self.returned else max(1, min(49, round(49 * self.loss.strength)))


def known_variant(lineage: Lineage, template: Template) -> Variant | None:
    """An earlier template that this one is, more than it is the present one."""
    if not lineage.others:
        return None
    apart, nearest = min(((distance(other.template, template), other) for other in lineage.others), key=lambda p: p[0])
    return nearest if apart < _SAME_VARIANT and apart < distance(lineage.latest, template) / 2 else None


def judge(
    lineage: Lineage, capture_id: int, template: Template, aligned: Aligned, sensitivity: Sensitivity
) -> Judgement:
    kept, threshold = template.heaviest(), _MAJOR_AT[sensitivity]
    loss = template_loss(lineage.latest, template, lineage.heat, aligned)
    if variant := known_variant(lineage, template):
        return Judgement(_succeeded(lineage, Variant(variant.id, kept), lineage.latest), loss, returned=True)
    if loss.strength >= threshold:
        return Judgement(_succeeded(lineage, Variant(capture_id, kept), lineage.latest), loss, major=True)
    heat = _warmed(lineage, template)
    # What has come back since it first went is churn, and no part of a drift.
    drift = template_loss(lineage.origin.template, template, {key: value for key, value in heat.items() if value > 1})
    if drift.strength >= max(threshold, 0.8) * _DRIFT_MARGIN:
        following = _succeeded(lineage, Variant(capture_id, kept), lineage.origin.template)
        return Judgement(following, drift, major=True, drifted=True)
    return Judgement(replace(lineage, latest=kept, heat=heat), loss)


def _succeeded(lineage: Lineage, successor: Variant, outgoing: Template) -> Lineage:
    others = [Variant(lineage.origin.id, outgoing), *(other for other in lineage.others if other.id != successor.id)]
    # Sections that have traded places once may do so daily.
    heat = dict.fromkeys(reordered_pairs(lineage.latest.sections, successor.template.sections), 3.0)
    return Lineage(successor, successor.template, tuple(others[:_MOST_VARIANTS]), heat)


def _warmed(lineage: Lineage, template: Template) -> dict[int, float]:
    before, now = lineage.latest.keys, template.heaviest().keys
    flipped = (before - template.keys) | (now - before) | reordered_pairs(lineage.latest.sections, template.sections)
    heat = lineage.heat | {key: lineage.heat.get(key, 0) + 1 for key in flipped}
    return {key: heat[key] for key in sorted(heat, key=lambda key: (-heat[key], key))[:_MOST_HEATED]}
