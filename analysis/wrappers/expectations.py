"""What a field's history leads us to expect of it, and how a reading can fall short."""

from collections import Counter
from dataclasses import dataclass, field, replace
from zlib import crc32

from analysis.base.plain_text import counted, one_line
from analysis.extraction.value_types import EMPTY, WORDS, shape_of
from analysis.wrappers.extractor import ExtractedValues

# With fewer readings than this, what they have in common may be chance.
_SETTLED = 5
_SETTINGS_KEPT = 8
_VALUES_SAMPLED = 200
_RARE_SHAPE = 0.03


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
    longest_absence: int = 0  # Of those that came to an end.

    @property
    def is_volatile(self) -> bool:
        return self.changes > 0.2 * self.seen

    def after(self, extracted: ExtractedValues) -> "Expectation":
        if (
            not any(extracted.values)
            and not (extracted.values and not self.seen)
            and not self._is_blank_as_usual(extracted)
        ):
            return replace(self, absent=self.absent + (self.seen > 0 and extracted.rows != 0))
        number, checksum = _number(extracted), crc32(repr(extracted.values).encode())
        return Expectation(
            seen=self.seen + 1,
            fewest=min(self.fewest, number) if self.seen else number,
            most=max(self.most, number),
            shapes={shape: round(share, 3) for shape, share in (Counter(self.shapes) + _shapes(extracted)).items()},
            settings=list(dict.fromkeys([extracted.setting, *self.settings]))[:_SETTINGS_KEPT],
            label=extracted.label if self.label in (None, extracted.label) else "",
            checksum=checksum,
            changes=self.changes + (self.seen > 0 and checksum != self.checksum),
            longest_absence=max(self.longest_absence, self.absent),
        )

    def is_missing(self, extracted: ExtractedValues) -> bool:
        return not extracted.values or (
            not any(extracted.values) and self.seen > 0 and not self._is_blank_as_usual(extracted)
        )

    def may_be_absent(self) -> bool:
        """It has come back before, from an absence not much shorter than this one."""
        return self.longest_absence > 0 and self.absent < 2 * self.longest_absence + _SETTLED

    def shortfall(self, extracted: ExtractedValues) -> str | None:
        """How a reading that has values differs too much from those before."""
        return (self._count(extracted) or self._shape(extracted)) if self.seen else None

    def is_elsewhere(self, extracted: ExtractedValues) -> bool:
        """A reason to look closer: it may have found another element than before."""
        return self.seen > 0 and (extracted.setting not in self.settings or self.has_other_label(extracted))

    def has_other_label(self, extracted: ExtractedValues) -> bool:
        return bool(self.label) and self.label != extracted.label

    def _is_blank_as_usual(self, extracted: ExtractedValues) -> bool:
        return bool(extracted.values) and self.shapes.get(EMPTY, 0) > self.seen / 2

    def _count(self, extracted: ExtractedValues) -> str | None:
        number, spread = _number(extracted), self.most - self.fewest
        if extracted.rows is not None:
            low, high = self.fewest / 3 - spread, self.most * 3 + 2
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
        odd = Counter(
            {
                shape: share
                for shape, share in _shapes(extracted).items()
                if self.shapes.get(shape, 0) < _RARE_SHAPE * self.seen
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


def _shapes(extracted: ExtractedValues) -> Counter[str]:
    sample = extracted.values[:_VALUES_SAMPLED]
    return Counter({shape: number / len(sample) for shape, number in Counter(map(shape_of, sample)).items()})
