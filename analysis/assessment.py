"""One step along a page's history: a capture and what is remembered give measures and a verdict."""

import json
from dataclasses import asdict, dataclass, field, replace

from analysis.measures import STRATEGIES, Measures, consecutive_measures, cumulative_measures, tree_measures
from analysis.outages import failed_fetch
from analysis.sample import Lens, Sample, tree_of
from analysis.verdicts import Verdict
from analysis.words import counted

# Raise this when measures or verdicts would come out differently: stored series are then rebuilt.
ANALYSIS_VERSION = 1


@dataclass(frozen=True)
class Assessment:
    verdict: Verdict
    reason: str
    measures: Measures = field(default_factory=dict)
    severity: int = 0  # From 0 to 100, for ranking.
    details: tuple[str, ...] = ()  # For a major change, a few lines on what happened and where.
    # The capture that brought in this capture's template. It is the same again when a page reverts. None in an outage.
    template_id: int | None = None


@dataclass(frozen=True)
class Memory:
    """All that the next step needs of the history. Its size is bounded."""

    first_id: int | None = None
    previous_id: int | None = None
    measures: Measures = field(default_factory=dict)

    def dumps(self) -> bytes:
        return json.dumps(asdict(self), separators=(",", ":")).encode()

    @classmethod
    def loads(cls, data: bytes) -> "Memory":
        return cls(**json.loads(data))


def assess(
    sample: Sample, previous: Sample | None, first: Sample | None, memory: Memory, lens: Lens
) -> tuple[Assessment, Memory]:
    """`previous` and `first` are the good captures that `memory` names."""
    if reason := failed_fetch(sample):
        return Assessment(Verdict.OUTAGE, reason), memory
    if previous is None or len({previous.request_key, sample.request_key} - {None}) > 1:
        previous, first, memory = None, None, Memory(first_id=sample.capture_id)
    tree = tree_of(sample, lens)
    before = tree_of(previous or sample, lens)
    matches = {name: strategy(before, tree) for name, strategy in STRATEGIES.items()}
    measures = tree_measures(tree) | consecutive_measures(matches)
    measures |= cumulative_measures(tree_of(first or sample, lens), tree)
    if previous is None:
        verdict, reason = Verdict.FIRST, "the first good capture"
    elif previous.body == sample.body:
        verdict, reason = Verdict.UNCHANGED, "the same bytes as before"
    elif before.root.shape == tree.root.shape:
        verdict, reason = Verdict.CONTENT, "other bytes, the same structure"
    else:
        verdict, reason = Verdict.MINOR, f"the structure changed in {counted(matches['flexible'].changes, 'place')}"
    return Assessment(verdict, reason, measures, template_id=memory.first_id), replace(memory, previous_id=sample.capture_id, measures=measures)
