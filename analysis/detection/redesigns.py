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
_MOST_VOLATILE = 300


@dataclass(frozen=True)
class Variant:
    id: int  # The capture that brought it in.
    template: Template


@dataclass(frozen=True)
class TemplateHistory:
    """The templates that a page has had."""

    origin: Variant  # The present template as it began, which drift is measured from.
    latest: Template
    others: tuple[Variant, ...] = ()
    volatility: dict[int, float] = field(default_factory=dict)

    @classmethod
    def begun_by(cls, capture_id: int, template: Template) -> "TemplateHistory":
        return cls(Variant(capture_id, template.heaviest()), template.heaviest())

    def cooled(self) -> "TemplateHistory":
        return replace(
            self,
            volatility={
                key: round(volatility * _COOLING, 3)
                for key, volatility in self.volatility.items()
                if volatility > _COLD
            },
        )


@dataclass(frozen=True)
class Judgement:
    history: TemplateHistory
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


def known_variant(history: TemplateHistory, template: Template) -> Variant | None:
    """An earlier template that this one is, more than it is the present one."""
    if not history.others:
        return None
    apart, nearest = min(((distance(other.template, template), other) for other in history.others), key=lambda p: p[0])
    return nearest if apart < _SAME_VARIANT and apart < distance(history.latest, template) / 2 else None


def judge(
    history: TemplateHistory, capture_id: int, template: Template, aligned: Aligned, sensitivity: Sensitivity
) -> Judgement:
    kept, threshold = template.heaviest(), _MAJOR_AT[sensitivity]
    loss = template_loss(history.latest, template, history.volatility, aligned)
    if variant := known_variant(history, template):
        return Judgement(_succeeded(history, Variant(variant.id, kept), history.latest), loss, returned=True)
    if loss.strength >= threshold:
        return Judgement(_succeeded(history, Variant(capture_id, kept), history.latest), loss, major=True)
    volatility = _warmed(history, template)
    # What has come back since it first went is churn, and no part of a drift.
    drift = template_loss(
        history.origin.template, template, {key: value for key, value in volatility.items() if value > 1}
    )
    if drift.strength >= max(threshold, 0.8) * _DRIFT_MARGIN:
        following = _succeeded(history, Variant(capture_id, kept), history.origin.template)
        return Judgement(following, drift, major=True, drifted=True)
    return Judgement(replace(history, latest=kept, volatility=volatility), loss)


def _succeeded(history: TemplateHistory, successor: Variant, outgoing: Template) -> TemplateHistory:
    others = [Variant(history.origin.id, outgoing), *(other for other in history.others if other.id != successor.id)]
    # Sections that have traded places once may do so daily.
    volatility = dict.fromkeys(reordered_pairs(history.latest.sections, successor.template.sections), 3.0)
    return TemplateHistory(successor, successor.template, tuple(others[:_MOST_VARIANTS]), volatility)


def _warmed(history: TemplateHistory, template: Template) -> dict[int, float]:
    before, now = history.latest.keys, template.heaviest().keys
    flipped = (before - template.keys) | (now - before) | reordered_pairs(history.latest.sections, template.sections)
    volatility = history.volatility | {key: history.volatility.get(key, 0) + 1 for key in flipped}
    return {
        key: volatility[key] for key in sorted(volatility, key=lambda key: (-volatility[key], key))[:_MOST_VOLATILE]
    }
