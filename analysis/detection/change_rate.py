"""How often a page changes, estimated from checks that each see at most one of the changes before them."""

import re
from dataclasses import dataclass
from math import exp, expm1, log, sqrt
from statistics import fmean, median
from string import ascii_letters, digits

DAY = 86_400
# Enough for a steady estimate, and few enough to follow a page whose pace alters.
_GAPS_KEPT = 24
# A quiet gap this much shorter than usual, as after a check by hand, is joined to the next instead of taking a place.
_NEGLIGIBLE = 0.1
# A timestamp, a time with seconds, a UUID, or a long run of letters and digits, such as a nonce or a request's id.
_TOKEN = re.compile(
    r"(?:\d{4}-\d\d-\d\d[T ])?\d\d?:\d\d:\d\d(?:\.\d+)?|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|\b(?=\w*\d)(?:\w{16,}|(?=\d*[a-f])[0-9a-f]{8,})\b",
    re.ASCII | re.IGNORECASE,
)
_IN_TOKENS = f"{ascii_letters}{digits}_:.- ".encode()


@dataclass(frozen=True)
class ChangeRate:
    """The latest gaps between good captures, in seconds, each with whether the page changed in it."""

    checked_at: float | None = None
    gaps: tuple[tuple[float, bool], ...] = ()

    def after(self, moment: float, changed: bool | None) -> "ChangeRate":
        """`changed` is None for a capture that was compared with no other."""
        if changed is None or self.checked_at is None:
            return ChangeRate(moment, self.gaps)
        gap = moment - self.checked_at
        if gap <= 0 or (self.gaps and not changed and gap < _NEGLIGIBLE * fmean(length for length, _ in self.gaps)):
            return self
        return ChangeRate(moment, (*self.gaps, (gap, changed))[-_GAPS_KEPT:])

    @property
    def changes_seen(self) -> int:
        return sum(changed for _, changed in self.gaps)

    @property
    def per_day(self) -> float | None:
        """The likeliest rate of a Poisson process. Half a quiet gap is added, to keep it finite when none was seen."""
        if not self.changes_seen:
            return 0.0 if self.gaps else None
        busy = [length for length, changed in self.gaps if changed]
        quiet = sum(length for length, changed in self.gaps if not changed) + median(busy) / 2
        # The likelihood's slope falls as the rate rises, and is zero between these two.
        low, high = log(len(busy) / (quiet + sum(busy))), log(len(busy) / quiet)
        for _ in range(24):
            middle = (low + high) / 2
            slope = sum(length / expm1(min(exp(middle) * length, 700)) for length in busy) - quiet
            low, high = (middle, high) if slope > 0 else (low, middle)
        return exp(low) * DAY

    def interval(self, shortest: float, longest: float) -> float:
        """The seconds until a change is as likely as not. A short quiet spell earns no more than a doubling."""
        if (rate := self.per_day) is None:
            return sqrt(shortest * longest)
        even_odds = log(2) / rate * DAY if rate else longest
        return max(shortest, min(even_odds, 2 * max(length for length, _ in self.gaps), longest))


def reads_otherwise(before: str, after: str) -> bool:
    """Whether two texts differ in more than tokens that rotate."""
    if before == after:
        return False
    return _never_in_tokens(before) != _never_in_tokens(after) or _TOKEN.sub("", before) != _TOKEN.sub("", after)


def _never_in_tokens(text: str) -> bytes:
    """Mostly these differ already, and they are far quicker to find."""
    return text.encode(errors="surrogatepass").translate(None, _IN_TOKENS)
