"""One step along a page's history: a capture and what is remembered give measures and a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from analysis.base.measure_names import Measures
from analysis.base.page_input import Lens, Sample
from analysis.base.plain_text import spaced
from analysis.base.sequences import differing_middles
from analysis.base.verdicts import Verdict
from analysis.detection import explanation
from analysis.detection.change_rate import reads_otherwise
from analysis.detection.fetch_failures import failed_fetch
from analysis.detection.outages import Cause, Outage
from analysis.detection.page_state import Memory
from analysis.detection.redesigns import Judgement, Lineage, judge, known_variant
from analysis.detection.region_stats import Habits
from analysis.detection.soft_errors import Suspect, Vitals
from analysis.detection.template_loss import Aligned, Loss, template_loss
from analysis.diff.alignment import Alignment, align
from analysis.diff.measures import consecutive_measures, cumulative_measures, tree_measures, unchanged_measures
from analysis.dom.html_parser import too_many_nodes
from analysis.dom.packed_tree import fingerprint_of, outline_of, view_in
from analysis.dom.parsed_page import View, view_of
from analysis.dom.template import Template, template_of

# Raise this when measures or verdicts would come out differently: stored series are then rebuilt.
ANALYSIS_VERSION = 2
OUTAGE_SEVERITY = 60


@dataclass(frozen=True)
class Assessment:
    verdict: Verdict
    reason: str
    measures: Measures = field(default_factory=dict)
    severity: int = 0  # From 0 to 100, for ranking.
    details: tuple[str, ...] = ()  # For a major change, a few lines on what happened and where.
    # The capture that brought in this capture's template. It is the same again when a page reverts. None in an outage.
    template_id: int | None = None
    text_changed: bool = False  # Whether the main content reads otherwise than in the last good capture.
    renewed: bool = False  # Whether its structure changed, or its main text in more than rotating tokens.
    cause: Cause | None = None  # Of an outage. It is not stored.


def outage(found: Outage) -> Assessment:
    return Assessment(Verdict.OUTAGE, found.reason, severity=OUTAGE_SEVERITY, cause=found.cause)


def assess(
    sample: Sample, previous: Sample | None, first: Sample | None, memory: Memory, lens: Lens
) -> tuple[Assessment, Memory]:
    """`previous` and `first` are the good captures that `memory` names. `needs_body` says when theirs are read."""
    if plain := assess_unparsed(sample, previous, memory, lens):
        return plain
    if previous and (lineage := memory.lineage) and not _begins_anew(sample, previous):
        assessment, following = _Step(sample, previous, first or previous, memory, lineage.cooled(), lens).take()
    else:
        assessment, following = _begin(sample, lens, memory)
    return assessment, memory if assessment.verdict is Verdict.OUTAGE else _moved_on(following, sample, assessment)


def assess_unparsed(
    sample: Sample, previous: Sample | None, memory: Memory, lens: Lens
) -> tuple[Assessment, Memory] | None:
    """The same, for the captures that need no tree: failed fetches, pages that are too large, and unchanged bytes."""
    failure = failed_fetch(sample)
    if failure and (sample.body is None or not (sample.accepted or failure.reason == memory.tolerated)):
        return outage(failure), memory
    if previous and memory.packed_lineage and previous.body == sample.body and not _begins_anew(sample, previous):
        measures, template_id = unchanged_measures(memory.measures), memory.template_id
        assessment = Assessment(Verdict.UNCHANGED, "the same bytes as before", measures, template_id=template_id)
        return assessment, _moved_on(replace(memory, habits=memory.habits.after_no_change()), sample, assessment)
    excess = too_many_nodes(sample.body or b"", lens.max_nodes)
    return (outage(Outage(Cause.OVER_LIMIT, excess)), memory) if excess else None


def needs_body(fingerprint: str, memory: Memory, lens: Lens) -> bool:
    """Of the previous or the first capture. An outline knows nothing of what is outside a region."""
    return fingerprint not in memory.outlines or bool(lens.region)


def _begins_anew(sample: Sample, previous: Sample) -> bool:
    return sample.accepted or len({previous.request_key, sample.request_key} - {None}) > 1


def _moved_on(memory: Memory, sample: Sample, assessment: Assessment) -> Memory:
    tolerated = failure.reason if (failure := failed_fetch(sample)) else None
    return replace(memory, previous_id=sample.capture_id, measures=assessment.measures, tolerated=tolerated)


def _suspect(sample: Sample, view: View) -> Suspect:
    body = sample.body or b""
    return Suspect(body, view.tree, view.content, Vitals.of(body, view.tree, view.content))


def _begin(sample: Sample, lens: Lens, memory: Memory) -> tuple[Assessment, Memory]:
    view = view_of(sample, lens)
    if not sample.accepted:
        whole = view_of(sample, Lens(lens.parser)) if lens.region or lens.ignore else view
        if found := _suspect(sample, whole).on_its_own():
            return outage(found), memory
        if view.region_missing:
            return outage(Outage(Cause.REGION_MISSING, f"the region {lens.region} matches nothing")), memory
    tree = view.tree
    reason = "accepted as the new baseline" if sample.accepted else "the first good capture"
    measures = unchanged_measures(tree_measures(tree)) | cumulative_measures(tree, tree)
    lineage = Lineage.begun_by(sample.capture_id, template_of(view.content))
    fingerprint = fingerprint_of(view)
    begun = Memory(
        sample.capture_id,
        vitals=_suspect(sample, view).vitals,
        habits=Habits.begun_by(tree),
        fingerprint=fingerprint,
        first_fingerprint=fingerprint,
        is_as_first=True,
        outlines={fingerprint: outline_of(view)},
    ).with_lineage(lineage)
    return Assessment(Verdict.FIRST, reason, measures, template_id=sample.capture_id, text_changed=True), begun


@dataclass(frozen=True)
class _Step:
    """From one good capture to another with other bytes."""

    sample: Sample
    previous: Sample
    first: Sample
    memory: Memory
    lineage: Lineage
    lens: Lens

    @cached_property
    def before(self) -> View:
        is_same = self.fingerprint == self.memory.fingerprint
        return self.after if is_same else self._recalled(self.previous, self.memory.fingerprint)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.after)

    @cached_property
    def after(self) -> View:
        return view_of(self.sample, self.lens)

    @cached_property
    def alignment(self) -> Alignment:
        return align(self.before.tree, self.after.tree)

    @cached_property
    def template(self) -> Template:
        return template_of(self.after.content)

    def take(self) -> tuple[Assessment, Memory]:
        before, after = self.before, self.after
        suspect = _suspect(self.sample, after)
        same_form = before.tree.root.form == after.tree.root.form
        if found := self._stand_in(suspect, same_form):
            return outage(found), self.memory
        judgement = self._judge(same_form)
        old_text, new_text = _changed_text(before, after)
        text_changed = old_text != new_text
        verdict, reason = self._verdict(judgement)
        assessment = Assessment(
            verdict,
            reason,
            self._measures(same_form),
            severity=0 if verdict is Verdict.CONTENT else judgement.severity,
            details=explanation.details(self.alignment, before, after) if judgement.major else (),
            template_id=judgement.lineage.origin.id,
            text_changed=text_changed,
            renewed=verdict is not Verdict.CONTENT or reads_otherwise(old_text, new_text),
        )
        habits = self.memory.habits.after(before.tree, after.tree, text_changed)
        memory = replace(self._outlined(), is_as_first=self.memory.is_as_first and same_form)
        return assessment, replace(memory, vitals=suspect.vitals, habits=habits).with_lineage(judgement.lineage)

    def _recalled(self, sample: Sample, fingerprint: str) -> View:
        outline = self.memory.outlines.get(fingerprint)
        return view_in(outline) if outline else view_of(sample, self.lens)

    def _outlined(self) -> Memory:
        """With the outlines of this capture and the first."""
        held, first = self.memory.outlines, self.memory.first_fingerprint
        outlines = {self.fingerprint: held.get(self.fingerprint) or outline_of(self.after)}
        if first in held:
            outlines[first] = held[first]
        else:
            view = view_of(self.first, self.lens)
            first = fingerprint_of(view)
            outlines[first] = outline_of(view)
        return replace(self.memory, fingerprint=self.fingerprint, first_fingerprint=first, outlines=outlines)

    def _stand_in(self, suspect: Suspect, same_form: bool) -> Outage | None:
        if self.after.region_missing:  # The rest of the page tells a redesign from an outage.
            old, new = (view_of(sample, Lens(self.lens.parser)) for sample in (self.previous, self.sample))
            loss = template_loss(template_of(old.content), template_of(new.content), {})
            return _suspect(self.sample, new).against(_suspect(self.previous, old).vitals, loss.strength)
        if self.memory.vitals is None or self.before.region_missing:
            return None
        aligned = Aligned(self.alignment, self.before.content)
        loss = Loss() if same_form else template_loss(self.lineage.latest, self.template, self.lineage.heat, aligned)
        found = suspect.against(self.memory.vitals, loss.strength)
        # A known variant may well be small, but it is never cut off.
        if found and found.cause is not Cause.CUT_OFF and known_variant(self.lineage, self.template):
            return None
        return found

    def _judge(self, same_form: bool) -> Judgement:
        if same_form and not self.after.region_missing and _spelled_alike(self.before, self.after):
            return Judgement(self.lineage, Loss())
        aligned = Aligned(self.alignment, self.before.content)
        if self.after.region_missing and not self.before.region_missing:
            aligned = replace(aligned, all_gone=True)
        return judge(self.lineage, self.sample.capture_id, self.template, aligned, self.lens.sensitivity)

    def _verdict(self, judgement: Judgement) -> tuple[Verdict, str]:
        if judgement.major and self.after.region_missing:
            return Verdict.MAJOR, f"the region {self.lens.region} matches nothing any more"
        if judgement.major:
            how = "has drifted, step by step, into another template" if judgement.drifted else "has a new template"
            return Verdict.MAJOR, f"the main content {how}: {judgement.loss.words}"
        if judgement.returned:
            return Verdict.MINOR, f"a known variant is back, first seen in capture {judgement.lineage.origin.id}"
        if self.before.tree.root.shape != self.after.tree.root.shape:
            return Verdict.MINOR, explanation.summary(self.alignment, self.before, self.after)
        if self.alignment.changes:
            return (
                Verdict.CONTENT,
                f"the same structure, but {explanation.summary(self.alignment, self.before, self.after)}",
            )
        return Verdict.CONTENT, "other bytes, the same structure"

    def _measures(self, same_form: bool) -> Measures:
        tree = self.after.tree
        measures = self.memory.measures | tree_measures(tree) | consecutive_measures(self.alignment)
        if same_form:
            return measures
        first = self.before if self.memory.is_as_first else self._recalled(self.first, self.memory.first_fingerprint)
        return measures | cumulative_measures(first.tree, tree)


def _spelled_alike(before: View, after: View) -> bool:
    return before is after or _classes(before) == _classes(after)


def _classes(view: View) -> Sequence[str]:
    columns = view.tree.columns
    return columns.spread([start.classes for start in columns.start_tags])


def _changed_text(before: View, after: View) -> tuple[str, str]:
    """The stretch of the main text in which the two may differ."""
    if before is after:
        return "", ""
    old, new = differing_middles(before.content.texts, after.content.texts)
    return spaced(old), spaced(new)
