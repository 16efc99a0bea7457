"""Which captures of a history a prune may delete."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from analysis.base.verdicts import Verdict
from snapshots.maintenance.retention import Entry

_PERIODS = {"daily": "%Y-%j", "weekly": "%G-%V", "monthly": "%Y-%m"}
_ROUTINE = (Verdict.UNCHANGED, Verdict.CONTENT, Verdict.MINOR)


@dataclass(frozen=True)
class Policy:
    before: datetime
    keep: str = "weekly"
    around: timedelta = timedelta(days=3)


def spare(history: list[Entry], referred_to: set[int], incident_moments: list[datetime], policy: Policy) -> list[int]:
    """The ids of those that can go, oldest first."""
    kept = referred_to | {entry.capture_id for entry in (*_landmarks(history), *_samples(history, policy.keep))}
    return [
        entry.capture_id
        for entry in history
        if entry.captured_at < policy.before
        and entry.capture_id not in kept
        and not _is_near(entry.captured_at, incident_moments, policy.around)
    ]


def _landmarks(history: list[Entry]) -> Iterator[Entry]:
    """Both sides of each event stay, so that it keeps its date, and a diff of it shows nothing else."""
    yield from history[-1:]
    yield from [entry for entry in history if entry.body_id is not None][-1:]  # A 304 may be about to refer to it.
    yield from (entry for entry in history if entry.verdict not in (*_ROUTINE, Verdict.OUTAGE))
    for earlier, later in pairwise(history):
        if _is_outage(earlier) != _is_outage(later):
            yield from (earlier, later)
    for earlier, later in pairwise(entry for entry in history if not _is_outage(entry)):
        if later.verdict not in _ROUTINE or earlier.template_id != later.template_id:
            yield from (earlier, later)


def _samples(history: list[Entry], keep: str) -> list[Entry]:
    """The first of each period, which a later prune will choose again. An outage cannot stand for a good capture."""
    firsts: dict[tuple[str, bool], Entry] = {}
    for entry in history:
        firsts.setdefault((entry.captured_at.strftime(_PERIODS[keep]), _is_outage(entry)), entry)
    return list(firsts.values())


def _is_outage(entry: Entry) -> bool:
    return entry.verdict == Verdict.OUTAGE


def _is_near(moment: datetime, others: list[datetime], margin: timedelta) -> bool:
    place = bisect_left(others, moment)
    return any(abs(other - moment) <= margin for other in others[max(place - 1, 0) : place + 1])
