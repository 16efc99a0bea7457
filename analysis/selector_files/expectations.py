"""What a field's history leads us to expect of it, and how a reading can fall short."""

from collections import Counter
from dataclasses import dataclass, field, replace
from enum import StrEnum
from zlib import crc32

from analysis.base.plain_text import counted, one_line
from analysis.extraction.value_types import EMPTY, WORDS, shape_of
from analysis.selector_files.fill_rate import FillRate
from analysis.selector_files.readings import ExtractedValues

# With fewer readings than this, what they have in common may be chance.
_SETTLED = 5
_SETTINGS_KEPT = 8
_RARE_SHAPE = 0.03


class Symptom(StrEnum):
    """The values are stored."""

    MISSING = "missing"
    FILL = "fill"
    SHAPE = "shape"
    COUNT = "count"
    ELSEWHERE = "elsewhere"


@dataclass(frozen=True)
class Expectation:
    seen: int = 0  # Readings that had values.
    fewest: float = 0  # Values; for a nested field, values for each row.
    most: float = 0
    shapes: dict[str, float] = field(default_factory=dict)  # The readings' shares of each, added up.
    settings: list[str] = field(default_factory=list)
    label: str | None = None  # Empty once it has varied.
    checksum: int = 0
    changes: int = 0  # Readings whose values differed from the last one's.
    absent: int = 0  # The present run of readings without values.
    longest_absence: int = 0  # Of those that came to an end, and were no incident.
    fill: FillRate = field(default_factory=FillRate)

    @property
    def is_volatile(self) -> bool:
        return self.changes > 0.2 * self.seen

    def after_absence(self, extracted: ExtractedValues) -> "Expectation":
        return replace(self, absent=self.absent + (self.seen > 0 and extracted.rows != 0))

    def after(self, extracted: ExtractedValues) -> "Expectation":
        """After a reading that has values."""
        number, checksum = _number(extracted), crc32(repr(extracted.values).encode())
        return Expectation(
            seen=self.seen + 1,
            fewest=min(self.fewest, number) if self.seen else number,
            most=max(self.most, number),
            shapes={shape: round(share, 3) for shape, share in (Counter(self.shapes) + extracted.shapes).items()},
            settings=list(dict.fromkeys([extracted.setting, *self.settings]))[:_SETTINGS_KEPT],
            label=extracted.label if self.label in (None, extracted.label) else "",
            checksum=checksum,
            changes=self.changes + (self.seen > 0 and checksum != self.checksum),
            longest_absence=max(self.longest_absence, self.absent),
            fill=self.fill.after(*extracted.fill),
        )

    @property
    def is_settled(self) -> bool:
        return self.seen >= _SETTLED

    def after_the_same(self) -> "Expectation":
        """After a capture that was not read, as it has the bytes of the last. The shapes keep their shares."""
        shapes = {shape: round(share * (self.seen + 1) / self.seen, 3) for shape, share in self.shapes.items()}
        return replace(self, seen=self.seen + 1, shapes=shapes)

    def may_be_absent(self) -> bool:
        """It has come back before, from an absence not much shorter than this one."""
        return self.longest_absence > 0 and self.absent < 2 * self.longest_absence + _SETTLED

    def may_miss_every_row(self, extracted: ExtractedValues) -> bool:
        """So few rows have it that all those since it was last seen may lack it by chance."""
        return bool(extracted.rows) and self.fill.may_miss((extracted.rows or 0) * (self.absent + 1))

    def shortfalls(self, extracted: ExtractedValues, optional: bool) -> dict[Symptom, str]:
        """Every way in which a reading that has values differs too much from those before, the gravest first."""
        if not self.seen:
            return {}
        found = {
            Symptom.FILL: None if optional else self.fill_drop(extracted),
            Symptom.SHAPE: self._shape(extracted),
            Symptom.COUNT: self._count(extracted),
        }
        return {symptom: words for symptom, words in found.items() if words}

    def fill_drop(self, extracted: ExtractedValues) -> str | None:
        # Siblings that often lack the field, such as paragraphs without a link, were never the rows of a list.
        if extracted.rows is None and self.fill.is_of_some_rows:
            return None
        return self.fill.drop(*extracted.fill)

    def is_elsewhere(self, extracted: ExtractedValues) -> bool:
        """A reason to look closer: it may have found another element than before."""
        return self.seen > 0 and (extracted.setting not in self.settings or self.has_other_label(extracted))

    def has_other_label(self, extracted: ExtractedValues) -> bool:
        return bool(self.label) and self.label != extracted.label

    def _count(self, extracted: ExtractedValues) -> str | None:
        number, spread = _number(extracted), self.most - self.fewest
        if extracted.rows is not None:
            low, high = self.fewest / 3 - spread, self.most * 3 + 2
            if number < low and self.fill.readings:  # Rows without any value are for the fill rate to judge.
                number = len(extracted.values) / (extracted.filled_rows or 1)
                high = max(high, number)
        elif self.seen >= _SETTLED:
            low, high = self.fewest / 2 - spread, self.most * 2 + spread + 2
        else:
            low, high = self.fewest / 5, self.most * 5 + 3
        if low <= number <= high:
            return None
        usual = f"{self.fewest:.3g}" if not spread else f"{self.fewest:.3g} to {self.most:.3g}"
        if extracted.rows is not None:
            usual = f"{usual} a row, of which there are {extracted.rows:,}"
        return f"it gives {counted(len(extracted.values), 'value')}, and used to give {usual}"

    def _shape(self, extracted: ExtractedValues) -> str | None:
        usual = max(self.shapes, key=self.shapes.__getitem__)
        # The share of a nested field's values that are empty is its fill rate.
        ignored = EMPTY if extracted.rows and self.fill.readings else None
        odd = Counter(
            {
                shape: share
                for shape, share in extracted.shapes.items()
                if shape != ignored and self.shapes.get(shape, 0) < _RARE_SHAPE * self.seen
            }
        )
        # One title can look like anything.
        free_text = usual in (WORDS, EMPTY) and (
            len(extracted.values) < 3 and (self.seen < _SETTLED or self.is_volatile)
        )
        if sum(odd.values()) <= 0.5 or free_text or self.shapes[usual] < 0.8 * self.seen:
            return None
        shape = odd.most_common(1)[0][0]
        example = next(value for value in extracted.values if shape_of(value) == shape)
        return f"its value was {usual}, and is now {shape}" + (f" (“{one_line(example, 40)}”)" if example else "")


def _number(extracted: ExtractedValues) -> float:
    return round(len(extracted.values) / (extracted.rows or 1), 3)
