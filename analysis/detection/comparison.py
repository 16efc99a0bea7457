"""Two pages compared on their own, with no history."""

from dataclasses import dataclass, replace

from analysis.base.page_input import Lens, Sample
from analysis.base.verdicts import Verdict
from analysis.detection.assessment import assess
from analysis.detection.page_state import Memory
from analysis.diff.alignment import Alignment, align
from analysis.diff.edit_text import Edit
from analysis.diff.measures import matches
from analysis.diff.positional_strategies import Match
from analysis.dom.parsed_page import refuse_if_too_large, tree_of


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


def compare(old: Sample, new: Sample, lens: Lens) -> tuple[Comparison, Alignment]:
    for sample in (old, new):
        refuse_if_too_large(sample, lens)
    # The old page is the baseline, whatever it is.
    old = replace(old, body=old.body or b"", request_key=None, accepted=True)
    _, memory = assess(old, None, None, Memory(), lens)
    assessment, _ = assess(new, old, old, memory, lens)
    before, after = tree_of(old, lens), tree_of(new, lens)
    alignment = align(before, after)
    comparison = Comparison(
        verdict=assessment.verdict,
        severity=assessment.severity,
        reason=assessment.reason,
        details=assessment.details,
        old_nodes=len(before),
        new_nodes=len(after),
        edits=tuple(telling.edit for telling in alignment.tellings),
        **matches(alignment),
    )
    return comparison, alignment
