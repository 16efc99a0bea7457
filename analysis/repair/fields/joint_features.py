"""Evidence from a wrapper's other fields. Two that read different text still should, and columns stay in step."""

from dataclasses import dataclass
from itertools import pairwise

from analysis.extraction.document import ElementInfo
from analysis.repair.elements.match_features import Evidence

JOINT_EVIDENCE = ("other_fields_elements", "still_nested", "other_nesting", "same_rows", "other_rows", "other_order")
_MOST_SPANS = 40


@dataclass(frozen=True)
class Footprint:
    """Where a field's elements are in their page."""

    spans: tuple[tuple[int, int], ...]  # Of the first few, as indexes in document order.
    count: int
    attribute: str | None

    @classmethod
    def of(cls, elements: list[ElementInfo], attribute: str | None) -> "Footprint":
        return cls(tuple((one.index, one.index + one.size) for one in elements[:_MOST_SPANS]), len(elements), attribute)

    def share_within(self, other: "Footprint") -> float:
        inside = sum(any(start <= own < end for start, end in other.spans) for own, _ in self.spans)
        return inside / len(self.spans)

    def alternates_with(self, other: "Footprint") -> bool:
        """As two columns do: each row has one of each."""
        pairs = [sorted((own[0], its[0])) for own, its in zip(self.spans, other.spans, strict=False)]
        return self.count == other.count > 1 and all(a[1] < b[0] for a, b in pairwise(pairs))


def joint_evidence(old: Footprint, new: Footprint, others_old: Footprint, others_new: Footprint) -> Evidence:
    """How a candidate stands to another field's likeliest, against how the two fields stood in the old page."""
    was, now = _overlap(old, others_old), _overlap(new, others_new)
    were_columns = old.alternates_with(others_old)
    are_columns = were_columns and new.alternates_with(others_new)
    swapped = (old.spans[0] < others_old.spans[0]) != (new.spans[0] < others_new.spans[0])
    values = (
        max(now - was, 0) * (old.attribute == others_old.attribute or new.attribute == others_new.attribute),
        min(was, now),
        max(was - now, 0),
        are_columns,
        were_columns and not are_columns,
        swapped and not was,
    )
    return dict(zip(JOINT_EVIDENCE, map(float, values), strict=True))


def _overlap(one: Footprint, other: Footprint) -> float:
    return max(one.share_within(other), other.share_within(one))
