"""Two pages compared on their own, with no history."""

from dataclasses import dataclass, replace

from analysis.assessment import Memory, assess
from analysis.measures import STRATEGIES
from analysis.positional import Match
from analysis.sample import Lens, Sample, tree_of
from analysis.verdicts import Verdict


@dataclass(frozen=True)
class Comparison:
    """The verdict on the new page, and each strategy's figures."""

    verdict: Verdict
    reason: str
    old_nodes: int
    new_nodes: int
    strict: Match
    flexible: Match
    aligned: Match


def compare(old: Sample, new: Sample, lens: Lens) -> Comparison:
    old, new = replace(old, request_key=None), replace(new, request_key=None)
    assessment, _ = assess(new, old, old, Memory(), lens)
    before, after = tree_of(old, lens), tree_of(new, lens)
    matches = {name: strategy(before, after) for name, strategy in STRATEGIES.items()}
    return Comparison(assessment.verdict, assessment.reason, len(before.nodes), len(after.nodes), **matches)
