"""What a history says of one number, such as a count of items: its range, and whether it is ever nothing."""

from dataclasses import dataclass, replace

# With fewer changes than this, the range says little about how far the number wanders.
SETTLED = 5
# An absence is forgotten once the thing has been there for this many times as long.
_ABSENCE_REMEMBERED = 50
_CHANCE_OF_STILLNESS = 0.0001


@dataclass(frozen=True)
class Range:
    """Of the readings that were not nothing."""

    seen: int = 0
    least: float = 0
    most: float = 0

    def after(self, number: float) -> "Range":
        if not number:
            return self
        number = round(number, 2)
        return Range(self.seen + 1, min(self.least, number) if self.seen else number, max(self.most, number))

    def is_far_below(self, number: float, factor: float) -> bool:
        return self.seen > 0 and number * factor * self._spread < self.least

    def is_far_above(self, number: float, factor: float) -> bool:
        return self.seen > 0 and number > self.most * factor * self._spread

    def __str__(self) -> str:
        least, most = f"{self.least:,.0f}", f"{self.most:,.0f}"
        return least if least == most else f"{least} to {most}"

    @property
    def _spread(self) -> float:
        """A number that has wandered far can wander further."""
        return float((self.most / self.least) ** 0.5)


@dataclass(frozen=True)
class Freshness:
    """How often something has changed from one reading to the next."""

    changes: int = 0
    repeats: int = 0  # The readings without a change, up to the latest change.
    still: int = 0  # Those since.

    def after(self, *, has_changed: bool) -> "Freshness":
        if has_changed:
            return Freshness(self.changes + 1, self.repeats + self.still)
        return replace(self, still=self.still + 1)

    @property
    def readings(self) -> int:
        return self.changes + self.repeats + self.still

    @property
    def is_lively(self) -> bool:
        """Whether it used to change in most readings."""
        return self.changes > max(SETTLED, self.repeats)

    @property
    def is_volatile(self) -> bool:
        """Whether it has changed in more than a fifth of the readings. The first counts as a change."""
        return self.changes - 1 > 0.2 * self.readings

    @property
    def has_stopped(self) -> bool:
        """Whether it has been still for longer than chance explains."""
        if not self.is_lively or self.still < SETTLED:
            return False
        return ((self.repeats + 1) / (self.changes + self.repeats)) ** self.still < _CHANCE_OF_STILLNESS


@dataclass(frozen=True)
class Presence:
    """Runs of readings in which something was there, or was not."""

    ever: bool = False
    run: int = 0  # The present one. It is negative for an absence.
    longest_absence: int = 0  # Of those that came to an end.

    def after(self, present: bool) -> "Presence":
        if not present:
            return replace(self, run=min(self.run, 0) - 1)
        if self.run < 0:
            # Before it was first seen, the scraper may not have looked for it.
            return Presence(True, 1, max(self.longest_absence, -self.run if self.ever else 1))
        remembered = self.run < _ABSENCE_REMEMBERED * self.longest_absence
        return Presence(True, self.run + 1, self.longest_absence if remembered else 0)

    @property
    def is_due(self) -> bool:
        """One more absence would be too many. An absence that has been let past that point is the new normal."""
        allowed = 3 * self.longest_absence + SETTLED if self.longest_absence else 0
        return self.ever and max(-self.run, 0) == allowed
