"""One step along a page's history: a capture and what is remembered give measures and a verdict."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from analysis.base.format_names import FormatName, sniff_format
from analysis.base.measure_names import Measures
from analysis.base.outages import Cause, Outage
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.base.plain_text import one_line, spaced
from analysis.base.sequences import differing_middles
from analysis.base.verdicts import Verdict
from analysis.detection.change_rate import reads_otherwise
from analysis.detection.fetch_failures import failed_fetch
from analysis.detection.page_state import PageState
from analysis.detection.redesigns import Judge, Judgement, TemplateHistory
from analysis.detection.redirects import address_of, followed
from analysis.detection.region_stats import RegionStats
from analysis.diff.measures import consecutive_measures, cumulative_measures, tree_measures, unchanged_measures
from analysis.dom.packed_tree import fingerprint_of, pack_tree, unpack_tree
from analysis.dom.parsed_page import ParsedPage
from analysis.formats.page_format import Change, Difference
from analysis.formats.registry import FORMATS, format_name_of, parse_page, too_large

# Raise this when measures or verdicts would come out differently: stored series are then rebuilt.
ANALYSIS_VERSION = 4
OUTAGE_SEVERITY = 60
_REDIRECT_SEVERITY = 70
# These are not the page, whatever was asked for.
_WALLS = frozenset({Cause.BOT_CHALLENGE, Cause.LOGIN_WALL, Cause.CONSENT_WALL, Cause.ERROR_PAGE, Cause.APP_SHELL})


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
    if previous and (history := state.history) and not page_input.accepted:
        aged = history.aged(state.region_stats.page.seen)
        step = _Step(page_input, previous, first or previous, state, aged, options)
        if not _begins_anew(page_input, previous):
            assessment, following = step.take()
        elif (found := step.outage) and (found.cause in _WALLS or _is_same_url(page_input, previous)):
            assessment, following = outage(found), state  # Another cookie or header does not make a wall the page.
        else:
            assessment, following = _begin(page_input, options, state)
    else:
        assessment, following = _begin(page_input, options, state)
    return (
        (assessment, state)
        if assessment.verdict is Verdict.OUTAGE
        else _moved_on(state, following, page_input, assessment)
    )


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
        following = replace(state, region_stats=state.region_stats.after_no_change())
        return _moved_on(state, following, page_input, assessment)
    excess = too_large(page_input, options)
    return (outage(Outage(Cause.OVER_LIMIT, excess)), state) if excess else None


def needs_body(fingerprint: str, state: PageState, options: AnalysisOptions) -> bool:
    """Of the previous or the first capture. A packed tree knows nothing of what is outside a region."""
    return fingerprint not in state.packed_trees or bool(options.region)


def _begins_anew(page_input: PageInput, previous: PageInput) -> bool:
    return page_input.accepted or len({previous.request_key, page_input.request_key} - {None}) > 1


def _is_same_url(page_input: PageInput, previous: PageInput) -> bool:
    return not previous.url or address_of(previous.url) in map(
        address_of, filter(None, (page_input.url, page_input.asked_url))
    )


def _moved_on(
    before: PageState, state: PageState, page_input: PageInput, assessment: Assessment
) -> tuple[Assessment, PageState]:
    tolerated = failure.reason if (failure := failed_fetch(page_input)) else None
    same_title = bool(before.sizes and state.sizes and before.sizes.title == state.sizes.title)
    landing, is_lost = followed(state.landing, page_input, same_title=same_title, same_text=not assessment.text_changed)
    if is_lost:
        # A template id of its own lets the incident be confirmed, or dismissed if the page is back at once.
        landing, state = replace(landing, left_template=before.template_id), _renamed(state, page_input.capture_id)
        reason = f"the page now redirects to {one_line(page_input.url or '', 200)}"
        assessment = replace(
            assessment,
            verdict=Verdict.MAJOR,
            reason=f"{reason}; {assessment.reason}" if assessment.verdict is Verdict.MAJOR else reason,
            severity=max(assessment.severity, _REDIRECT_SEVERITY),
        )
    elif (
        (left := state.landing.left_template) and not landing.left_template and state.template_id == before.template_id
    ):
        state = _renamed(state, left)
    state = replace(state, previous_id=page_input.capture_id, measures=assessment.measures, tolerated=tolerated)
    return replace(assessment, template_id=state.template_id), replace(state, landing=landing)


def _renamed(state: PageState, template_id: int) -> PageState:
    history = state.history
    return state.with_history(replace(history, origin=replace(history.origin, id=template_id))) if history else state


def _wrong_format(page_input: PageInput, expected: FormatName, options: AnalysisOptions) -> Outage | None:
    """Markup is read as the user chose to, since HTML and XML can look alike."""
    found = sniff_format(page_input.body or b"", page_input.content_type) or expected
    if found == expected or (options.format and {found, expected} == {"html", "xml"}):
        return None
    return Outage(Cause.WRONG_FORMAT, f"the body is not {FORMATS[expected].title} but {FORMATS[found].title}")


def _begin(page_input: PageInput, options: AnalysisOptions, state: PageState) -> tuple[Assessment, PageState]:
    name = format_name_of(page_input, options)
    form, parsed = FORMATS[name], parse_page(page_input, options)
    if not page_input.accepted:
        whole = parse_page(page_input, options.whole)
        if found := _wrong_format(page_input, name, options) or whole.fault or form.outage(page_input, whole):
            return outage(found), state
        if parsed.region_missing:
            return outage(Outage(Cause.REGION_MISSING, f"the region {options.region} matches nothing")), state
    tree, start = parsed.tree, form.start(page_input, parsed)
    reason = "accepted as the new baseline" if page_input.accepted else "the first good capture"
    measures = unchanged_measures(tree_measures(tree)) | cumulative_measures(tree, tree)
    fingerprint = fingerprint_of(parsed)
    begun = PageState(
        page_input.capture_id,
        sizes=start.sizes,
        region_stats=RegionStats.begun_by(tree),
        fingerprint=fingerprint,
        first_fingerprint=fingerprint,
        is_as_first=True,
        format=name,
        packed_trees={fingerprint: pack_tree(parsed)},
    ).with_history(TemplateHistory.begun_by(page_input, start.template))
    return Assessment(
        Verdict.FIRST, "; ".join(filter(None, (reason, start.remark))), measures, text_changed=True
    ), begun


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
    def change(self) -> Change:
        remembered = self.history.latest, self.history.volatility, self.state.sizes, self.state.is_empty
        return Change(self.page_input, self.previous, self.before, self.after, self.options, *remembered)

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.history, FORMATS[self.state.format], self.page_input, self.state.region_stats.page.seen)

    @cached_property
    def difference(self) -> Difference:
        return self.judge.form.compare(self.change)

    @cached_property
    def outage(self) -> Outage | None:
        if found := _wrong_format(self.page_input, self.state.format, self.options) or self.after.fault:
            return found
        found = self.difference.outage
        # What the user has accepted may well be small, but it is never cut off.
        variant = found and found.cause is not Cause.CUT_OFF and self.judge.known_variant(self.difference.template)
        return None if variant and variant.accepted else found

    def take(self) -> tuple[Assessment, PageState]:
        if self.outage:
            return outage(self.outage), self.state
        before, after, difference, same_form = self.before, self.after, self.difference, self.change.same_form
        judgement = self.judge.judge(difference, self.options.sensitivity)
        old_text, new_text = _changed_text(before, after)
        text_changed = old_text != new_text
        verdict, reason = self._verdict(judgement)
        assessment = Assessment(
            verdict,
            reason,
            self._measures(same_form),
            severity=0 if verdict is Verdict.CONTENT else judgement.severity,
            details=difference.details or self.judge.form.details(self.change) if judgement.major else (),
            text_changed=text_changed,
            renewed=verdict is not Verdict.CONTENT or reads_otherwise(old_text, new_text),
        )
        state = replace(
            self._with_packed_trees(),
            is_as_first=self.state.is_as_first and same_form,
            is_empty=difference.is_empty,
            sizes=difference.sizes,
            region_stats=self.state.region_stats.after(before.tree, after.tree, text_changed),
        )
        return assessment, state.with_history(judgement.history)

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

    def _verdict(self, judgement: Judgement) -> tuple[Verdict, str]:
        form = self.judge.form
        if judgement.major and self.after.region_missing:
            return Verdict.MAJOR, f"the region {self.options.region} matches nothing any more"
        if judgement.drifted:
            how = "has drifted, step by step, into another template"
            return Verdict.MAJOR, f"the main content {how}: {judgement.loss.words}"
        if judgement.major:
            return Verdict.MAJOR, form.reason(judgement.loss)
        if judgement.returned:
            since = judgement.history.origin.since
            return Verdict.MINOR, "a known variant is back" + (f", first seen on {since}" if since else "")
        summary = self.difference.summary or form.summary(self.change)
        if self.difference.summary or self.before.tree.root.shape != self.after.tree.root.shape:
            return Verdict.MINOR, summary or "the structure changed"
        return Verdict.CONTENT, f"the same structure, but {summary}" if summary else "other bytes, the same structure"

    def _measures(self, same_form: bool) -> Measures:
        tree = self.after.tree
        measures = self.state.measures | tree_measures(tree) | consecutive_measures(self.change.alignment)
        if same_form:
            return measures
        first = self.before if self.state.is_as_first else self._recalled(self.first, self.state.first_fingerprint)
        return measures | cumulative_measures(first.tree, tree)


def _changed_text(before: ParsedPage, after: ParsedPage) -> tuple[str, str]:
    """The stretch of the main text in which the two may differ."""
    if before is after:
        return "", ""
    old, new = differing_middles(before.content.texts, after.content.texts)
    return spaced(old), spaced(new)
