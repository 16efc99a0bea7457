"""What a field's values have been like. It stays the same size however long the history is."""

from collections import Counter
from dataclasses import dataclass, field, replace
from statistics import median_low

from analysis.items.value_reading import ValueReading, hash_of

# Fewer values than this say nothing of how they differ from each other.
SEVERAL = 5
A_FEW = 3  # As many as a spider's samples of one kind of page.
RENEWED = 0.3  # A field that keeps a smaller share of its values has all new ones.
_MOST_KINDS = 8
_HASHES_KEPT = 12
_MOST_TWINS = 5


@dataclass(frozen=True)
class Kinds:
    """The kinds into which the values have fallen, such as their forms."""

    shares: dict[str, float] = field(default_factory=dict)  # The readings' shares of each, added up.
    is_open: bool = False  # There have been too many to keep, so another is no surprise.

    def after(self, counts: Counter[str]) -> "Kinds":
        shares = Counter({kind: count / counts.total() for kind, count in counts.items()})
        shares.update(self.shares)
        if self.is_open or len(shares) > _MOST_KINDS:
            return Kinds(is_open=True)
        return Kinds({kind: round(share, 3) for kind, share in shares.items()})

    def share_of_new(self, counts: Counter[str]) -> float:
        """Return the share of those values that are of a kind never seen."""
        if not self.shares or not counts:
            return 0
        return sum(count for kind, count in counts.items() if kind not in self.shares) / counts.total()

    @property
    def commonest(self) -> str:
        return max(self.shares, key=self.shares.__getitem__)


@dataclass(frozen=True)
class Span:
    """Where some numbers have lain, and how far their middle has moved from one reading to the next."""

    seen: int = 0
    least: float = 0
    most: float = 0
    middle: float = 0  # Of the latest reading.
    longest_step: float = 0
    largest_ratio: float = 1  # Of such a step, leaving out those from or to zero.

    def after(self, numbers: list[float]) -> "Span":
        """`numbers` are in order of size. The tenth at either end is left out, as one odd value says little."""
        if not numbers:
            return self
        odd = len(numbers) // 10
        least, most, middle = numbers[odd], numbers[-1 - odd], median_low(numbers)
        if not self.seen:
            return Span(1, least, most, middle)
        step = max(self.longest_step, abs(middle - self.middle))
        ratio = max(self.largest_ratio, ratio_of(middle, self.middle) if middle * self.middle > 0 else 1)
        return Span(self.seen + 1, min(self.least, least), max(self.most, most), middle, step, round(ratio, 3))

    def is_a_leap_to(self, middle: float) -> bool:
        """Tell whether that is a far longer step than any so far."""
        is_rescaled = middle * self.middle > 0 and ratio_of(middle, self.middle) > max(self.largest_ratio**3, 8)
        return is_rescaled or abs(middle - self.middle) > 3 * self.longest_step

    def distance_to(self, number: float) -> float:
        return max(self.least - number, number - self.most, 0)


@dataclass(frozen=True)
class ValueExpectation:
    seen: int = 0  # Readings that differed from the one before.
    count: int = 0  # The distinct values of each, added up.
    top_share: float | None = None  # The most that one value has had of several.
    repeats: float | None = None  # The largest share of a list's entries that came again.
    flaws: dict[str, float] = field(default_factory=dict)  # The largest share of the values that had each.
    forms: Kinds = field(default_factory=Kinds)
    link_starts: Kinds = field(default_factory=Kinds)
    numbers: Span = field(default_factory=Span)
    days: Span = field(default_factory=Span)
    lengths: Span = field(default_factory=Span)  # Of each reading's middle value.
    hashes: tuple[int, ...] = ()  # The lowest of the latest values', which is a fair sample of them.
    renewals: int = 0  # The readings in which nearly all were new.
    repeated: int = 0  # The values that each reading had once too often, added up.
    twins: tuple[int, ...] = ()  # The hashes of the names of the fields that have had the same values.

    def after(self, now: ValueReading, repeats: float | None, twins: list[str]) -> "ValueExpectation":
        top_share = now.top_share if len(now.values) >= SEVERAL else None
        return ValueExpectation(
            seen=self.seen + 1,
            count=self.count + len(now.counts),
            top_share=larger(self.top_share, top_share),
            repeats=larger(self.repeats, repeats),
            flaws=self.flaws | {flaw: max(share, self.flaws.get(flaw, 0)) for flaw, share in now.flaws.items()},
            forms=self.forms.after(now.forms),
            link_starts=self.link_starts.after(now.link_starts),
            numbers=self.numbers.after(now.numbers),
            days=self.days.after(now.days),
            lengths=self.lengths.after([now.length]),
            hashes=tuple(sorted(now.hashes)[:_HASHES_KEPT]),
            renewals=self.renewals + (bool(self.hashes) and self.share_kept_in(now) < RENEWED),
            repeated=self.repeated + len(now.values) - len(now.counts),
            twins=self.with_twins(twins).twins,
        )

    def with_twins(self, names: list[str]) -> "ValueExpectation":
        return replace(self, twins=tuple(dict.fromkeys([*map(hash_of, names), *self.twins]))[:_MOST_TWINS])

    def was_like(self, other: str) -> bool:
        return hash_of(other) in self.twins

    def share_kept_in(self, now: ValueReading) -> float:
        """Return about what share of the latest values are among those."""
        return len(now.hashes.intersection(self.hashes)) / len(self.hashes) if self.hashes else 0

    def in_any_form(self) -> "ValueExpectation":
        """Return what holds however the values are written."""
        return replace(self, forms=Kinds(), link_starts=Kinds(), numbers=Span(), days=Span(), lengths=Span())

    def for_one_page(self) -> "ValueExpectation":
        """Return what holds of each value, without what holds only of several pages' values together."""
        return ValueExpectation(self.seen, self.count, repeats=self.repeats, flaws=self.flaws, forms=self.forms)


def ratio_of(one: float, other: float) -> float:
    """Return how many times larger the larger is. With different signs, or a zero, that is without end."""
    if one * other <= 0:
        return 1 if one == other else float("inf")
    return max(one / other, other / one)


def larger(one: float | None, other: float | None) -> float | None:
    return max((round(share, 3) for share in (one, other) if share is not None), default=None)
