"""One step along a page's history: a capture and what is remembered give measures and a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from analysis.base.measure_names import Measures
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.base.plain_text import spaced
from analysis.base.sequences import differing_middles
from analysis.base.verdicts import Verdict
from analysis.detection import explanation
from analysis.detection.change_rate import reads_otherwise
from analysis.detection.fetch_failures import failed_fetch
from analysis.detection.outages import Cause, Outage
from analysis.detection.page_state import PageState
from analysis.detection.redesigns import Judgement, TemplateHistory, judge, known_variant
from analysis.detection.region_stats import RegionStats
from analysis.detection.soft_errors import PageSizes, SoftErrorCheck
from analysis.detection.template_loss import Aligned, Loss, template_loss
from analysis.diff.alignment import Alignment, align
from analysis.diff.measures import consecutive_measures, cumulative_measures, tree_measures, unchanged_measures
from analysis.dom.html_parser import too_many_nodes
from analysis.dom.packed_tree import fingerprint_of, pack_tree, unpack_tree
from analysis.dom.parsed_page import ParsedPage, parse_page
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
    page_input: PageInput,
    previous: PageInput | None,
    first: PageInput | None,
    state: PageState,
    options: AnalysisOptions,
) -> tuple[Assessment, PageState]:
    """`previous` and `first` are the good captures that `state` names. `needs_body` says when theirs are read."""
    if plain := assess_unparsed(page_input, previous, state, options):
        return plain
    if previous and (history := state.history) and not _begins_anew(page_input, previous):
        assessment, following = _Step(page_input, previous, first or previous, state, history.cooled(), options).take()
    else:
        assessment, following = _begin(page_input, options, state)
    return assessment, state if assessment.verdict is Verdict.OUTAGE else _moved_on(following, page_input, assessment)


def assess_unparsed(
    page_input: PageInput, previous: PageInput | None, state: PageState, options: AnalysisOptions
) -> tuple[Assessment, PageState] | None:
    """The same, for the captures that need no tree: failed fetches, pages that are too large, and unchanged bytes."""
    failure = failed_fetch(page_input)
    if failure and (page_input.body is None or not (page_input.accepted or failure.reason == state.tolerated)):
        return outage(failure), state
    if (
        previous
        and state.packed_history
        and previous.body == page_input.body
        and not _begins_anew(page_input, previous)
    ):
        measures, template_id = unchanged_measures(state.measures), state.template_id
        assessment = Assessment(Verdict.UNCHANGED, "the same bytes as before", measures, template_id=template_id)
        return assessment, _moved_on(
            replace(state, region_stats=state.region_stats.after_no_change()), page_input, assessment
        )
    excess = too_many_nodes(page_input.body or b"", options.max_nodes)
    return (outage(Outage(Cause.OVER_LIMIT, excess)), state) if excess else None


def needs_body(fingerprint: str, state: PageState, options: AnalysisOptions) -> bool:
    """Of the previous or the first capture. A packed tree knows nothing of what is outside a region."""
    return fingerprint not in state.packed_trees or bool(options.region)


def _begins_anew(page_input: PageInput, previous: PageInput) -> bool:
    return page_input.accepted or len({previous.request_key, page_input.request_key} - {None}) > 1


def _moved_on(state: PageState, page_input: PageInput, assessment: Assessment) -> PageState:
    tolerated = failure.reason if (failure := failed_fetch(page_input)) else None
    return replace(state, previous_id=page_input.capture_id, measures=assessment.measures, tolerated=tolerated)


def _soft_error_check(page_input: PageInput, parsed: ParsedPage) -> SoftErrorCheck:
    body = page_input.body or b""
    return SoftErrorCheck(body, parsed.tree, parsed.content, PageSizes.of(body, parsed.tree, parsed.content))


def _begin(page_input: PageInput, options: AnalysisOptions, state: PageState) -> tuple[Assessment, PageState]:
    parsed = parse_page(page_input, options)
    if not page_input.accepted:
        whole = parse_page(page_input, AnalysisOptions(options.parser)) if options.region or options.ignore else parsed
        if found := _soft_error_check(page_input, whole).on_its_own():
            return outage(found), state
        if parsed.region_missing:
            return outage(Outage(Cause.REGION_MISSING, f"the region {options.region} matches nothing")), state
    tree = parsed.tree
    reason = "accepted as the new baseline" if page_input.accepted else "the first good capture"
    measures = unchanged_measures(tree_measures(tree)) | cumulative_measures(tree, tree)
    history = TemplateHistory.begun_by(page_input.capture_id, template_of(parsed.content))
    fingerprint = fingerprint_of(parsed)
    begun = PageState(
        page_input.capture_id,
        sizes=_soft_error_check(page_input, parsed).sizes,
        region_stats=RegionStats.begun_by(tree),
        fingerprint=fingerprint,
        first_fingerprint=fingerprint,
        is_as_first=True,
        packed_trees={fingerprint: pack_tree(parsed)},
    ).with_history(history)
    return Assessment(Verdict.FIRST, reason, measures, template_id=page_input.capture_id, text_changed=True), begun


@dataclass(frozen=True)
class _Step:
    """From one good capture to another with other bytes."""

    page_input: PageInput
    previous: PageInput
    first: PageInput
    state: PageState
    history: TemplateHistory
    options: AnalysisOptions

    @cached_property
    def before(self) -> ParsedPage:
        is_same = self.fingerprint == self.state.fingerprint
        return self.after if is_same else self._recalled(self.previous, self.state.fingerprint)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.after)

    @cached_property
    def after(self) -> ParsedPage:
        return parse_page(self.page_input, self.options)

    @cached_property
    def alignment(self) -> Alignment:
        return align(self.before.tree, self.after.tree)

    @cached_property
    def template(self) -> Template:
        return template_of(self.after.content)

    def take(self) -> tuple[Assessment, PageState]:
        before, after = self.before, self.after
        check = _soft_error_check(self.page_input, after)
        same_form = before.tree.root.form == after.tree.root.form
        if found := self._soft_error(check, same_form):
            return outage(found), self.state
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
            template_id=judgement.history.origin.id,
            text_changed=text_changed,
            renewed=verdict is not Verdict.CONTENT or reads_otherwise(old_text, new_text),
        )
        region_stats = self.state.region_stats.after(before.tree, after.tree, text_changed)
        state = replace(self._with_packed_trees(), is_as_first=self.state.is_as_first and same_form)
        return assessment, replace(state, sizes=check.sizes, region_stats=region_stats).with_history(judgement.history)

    def _recalled(self, page_input: PageInput, fingerprint: str) -> ParsedPage:
        packed = self.state.packed_trees.get(fingerprint)
        return unpack_tree(packed) if packed else parse_page(page_input, self.options)

    def _with_packed_trees(self) -> PageState:
        """With the packed trees of this capture and the first."""
        held, first = self.state.packed_trees, self.state.first_fingerprint
        packed_trees = {self.fingerprint: held.get(self.fingerprint) or pack_tree(self.after)}
        if first in held:
            packed_trees[first] = held[first]
        else:
            parsed = parse_page(self.first, self.options)
            first = fingerprint_of(parsed)
            packed_trees[first] = pack_tree(parsed)
        return replace(self.state, fingerprint=self.fingerprint, first_fingerprint=first, packed_trees=packed_trees)

    def _soft_error(self, check: SoftErrorCheck, same_form: bool) -> Outage | None:
        if self.after.region_missing:  # The rest of the page tells a redesign from an outage.
            old, new = (
                parse_page(page_input, AnalysisOptions(self.options.parser))
                for page_input in (self.previous, self.page_input)
            )
            loss = template_loss(template_of(old.content), template_of(new.content), {})
            return _soft_error_check(self.page_input, new).against(
                _soft_error_check(self.previous, old).sizes, loss.strength
            )
        if self.state.sizes is None or self.before.region_missing:
            return None
        aligned = Aligned(self.alignment, self.before.content)
        loss = (
            Loss() if same_form else template_loss(self.history.latest, self.template, self.history.volatility, aligned)
        )
        found = check.against(self.state.sizes, loss.strength)
        # A known variant may well be small, but it is never cut off.
        if found and found.cause is not Cause.CUT_OFF and known_variant(self.history, self.template):
            return None
        return found

    def _judge(self, same_form: bool) -> Judgement:
        if same_form and not self.after.region_missing and _spelled_alike(self.before, self.after):
            return Judgement(self.history, Loss())
        aligned = Aligned(self.alignment, self.before.content)
        if self.after.region_missing and not self.before.region_missing:
            aligned = replace(aligned, all_gone=True)
        return judge(self.history, self.page_input.capture_id, self.template, aligned, self.options.sensitivity)

    def _verdict(self, judgement: Judgement) -> tuple[Verdict, str]:
        if judgement.major and self.after.region_missing:
            return Verdict.MAJOR, f"the region {self.options.region} matches nothing any more"
        if judgement.major:
            how = "has drifted, step by step, into another template" if judgement.drifted else "has a new template"
            return Verdict.MAJOR, f"the main content {how}: {judgement.loss.words}"
        if judgement.returned:
            return Verdict.MINOR, f"a known variant is back, first seen in capture {judgement.history.origin.id}"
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
        measures = self.state.measures | tree_measures(tree) | consecutive_measures(self.alignment)
        if same_form:
            return measures
        first = self.before if self.state.is_as_first else self._recalled(self.first, self.state.first_fingerprint)
        return measures | cumulative_measures(first.tree, tree)


def _spelled_alike(before: ParsedPage, after: ParsedPage) -> bool:
    return before is after or _classes(before) == _classes(after)


def _classes(parsed: ParsedPage) -> Sequence[str]:
    columns = parsed.tree.columns
    return columns.spread([start.classes for start in columns.start_tags])


def _changed_text(before: ParsedPage, after: ParsedPage) -> tuple[str, str]:
    """The stretch of the main text in which the two may differ."""
    if before is after:
        return "", ""
    old, new = differing_middles(before.content.texts, after.content.texts)
    return spaced(old), spaced(new)
