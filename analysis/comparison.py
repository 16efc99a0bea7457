"""Two pages compared on their own, with no history."""

from dataclasses import dataclass, replace

from analysis.aligned.strategy import Alignment, align
from analysis.aligned.wording import Edit
from analysis.assessment import assess
from analysis.measures import matches
from analysis.memory import Memory
from analysis.positional import Match
from analysis.sample import Lens, Sample
from analysis.verdicts import Verdict
from analysis.view import refuse_if_too_large, tree_of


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
