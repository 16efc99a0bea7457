"""Major or minor: a capture's template against the one before, those seen earlier, and the one it began as."""

from dataclasses import dataclass, field, replace

from analysis.base.page_input import PageInput, Sensitivity
from analysis.base.verdicts import Verdict
from analysis.dom.template import Template, reordered_pairs
from analysis.formats.page_format import Difference, Format, Loss

_MAJOR_AT: dict[Sensitivity, float] = {"low": 1.4, "normal": 1.0, "high": 0.5}
# Ordinary edits add up over years, so drift must go further than a single change.
_DRIFT_MARGIN = 1.15
_SAME_VARIANT = 0.6
_MOST_VARIANTS = 4
# A variant is forgotten after so many captures without it: one that was shown once, and one that has come back before.
_KEPT_FOR = {False: 5, True: 60}
# Each capture, what is remembered of a feature's coming or going fades by this much.
_COOLING = 0.9
_COLD = 0.2
_MOST_VOLATILE = 300


@dataclass(frozen=True)
class Variant:
    id: int  # The capture that brought it in.
    template: Template
    since: str | None = None  # That capture's date.
    accepted: bool = False  # The user made it a baseline, so it is the page however small it is.
    has_returned: bool = False
    left_at: int = 0  # How many comparisons the page had had before the first capture without it.


@dataclass(frozen=True)
class TemplateHistory:
    """The templates that a page has had."""

    origin: Variant  # The present template as it began, which drift is measured from.
    latest: Template
    others: tuple[Variant, ...] = ()
    volatility: dict[int, float] = field(default_factory=dict)

    @classmethod
    def begun_by(cls, page_input: PageInput, template: Template) -> "TemplateHistory":
        kept = template.heaviest()
        return cls(Variant(page_input.capture_id, kept, page_input.date, page_input.accepted), kept)

    def aged(self, comparisons: int) -> "TemplateHistory":
        return replace(
            self,
            others=tuple(one for one in self.others if comparisons - one.left_at < _KEPT_FOR[one.has_returned]),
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


@dataclass(frozen=True)
class Judge:
    history: TemplateHistory
    form: Format
    page_input: PageInput
    comparisons: int

    def known_variant(self, template: Template | None) -> Variant | None:
        """An earlier template that this one is, more than it is the present one."""
        if not template or not self.history.others or self.page_input.kept_verdict is Verdict.MAJOR:
            return None
        distances = ((self.form.distance(other.template, template), other) for other in self.history.others)
        apart, nearest = min(distances, key=lambda pair: pair[0])
        is_known = apart < _SAME_VARIANT and apart < self.form.distance(self.history.latest, template) / 2
        return nearest if is_known else None

    def judge(self, difference: Difference, sensitivity: Sensitivity) -> Judgement:
        history, template, loss = self.history, difference.template, difference.loss
        if template is None:
            return Judgement(history, loss)
        kept, threshold = template.heaviest(), _MAJOR_AT[sensitivity]
        if difference.is_first_full:
            return Judgement(replace(history, origin=replace(history.origin, template=kept), latest=kept), loss)
        if variant := self.known_variant(template):
            back = replace(variant, template=kept, has_returned=True)
            return Judgement(self._succeeded(back, history.latest), loss, returned=True)
        # A prune joins small steps into large ones. Were they major now, nobody would be told of the drift.
        may_be_major = self.page_input.kept_verdict not in (Verdict.UNCHANGED, Verdict.CONTENT, Verdict.MINOR)
        successor = Variant(self.page_input.capture_id, kept, self.page_input.date)
        if may_be_major and loss.strength >= threshold:
            return Judgement(self._succeeded(successor, history.latest), loss, major=True)
        volatility = _warmed(history, template)
        # What has come back since it first went is churn, and no part of a drift.
        churn = {key: value for key, value in volatility.items() if value > 1}
        drift = self.form.drift(history.origin.template, template, churn)
        if may_be_major and drift.strength >= max(threshold, 0.8) * _DRIFT_MARGIN:
            return Judgement(self._succeeded(successor, history.origin.template), drift, major=True, drifted=True)
        return Judgement(replace(history, latest=kept, volatility=volatility), loss)

    def _succeeded(self, successor: Variant, outgoing: Template) -> TemplateHistory:
        history = self.history
        left = replace(history.origin, template=outgoing, left_at=self.comparisons)
        others = [left, *(other for other in history.others if other.id != successor.id)]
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
