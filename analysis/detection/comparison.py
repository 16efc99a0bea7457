"""Two pages compared on their own, with no history."""

from dataclasses import dataclass, replace

from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.base.verdicts import Verdict
from analysis.detection.assessment import assess
from analysis.detection.page_state import PageState
from analysis.diff.alignment import Alignment, align
from analysis.diff.edit_text import Edit
from analysis.diff.measures import matches
from analysis.diff.positional_strategies import Match
from analysis.formats.registry import alignment_of, refuse_if_too_large, tree_of


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The verdict on the new page, each strategy's figures, and the edits, the largest first."""

    verdict: Verdict
    severity: int
    reason: str
    details: tuple[str, ...]
    old_nodes: int
    new_nodes: int
    strict: Match
    flexible: Match
    aligned: Match
    edits: tuple[Edit, ...]


def compare(old: PageInput, new: PageInput, options: AnalysisOptions) -> tuple[Comparison, Alignment]:
    for page_input in (old, new):
        refuse_if_too_large(page_input, options)
    # The old page is the baseline, whatever it is.
    old = replace(old, body=old.body or b"", request_key=None, accepted=True)
    _, state = assess(old, None, None, PageState(), options)
    assessment, _ = assess(new, old, old, state, options)
    before, after = tree_of(old, options), tree_of(new, options)
    alignment = alignment_of(old, new, options)
    comparison = Comparison(
        verdict=assessment.verdict,
        severity=assessment.severity,
        reason=assessment.reason,
        details=assessment.details,
        old_nodes=len(before),
        new_nodes=len(after),
        edits=tuple(edit_group.edit for edit_group in alignment.edit_groups),
        **matches(align(before, after)),
    )
    return comparison, alignment
