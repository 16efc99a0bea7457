"""What happened to one page in a report's range, in a few numbers."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from analysis.base.measure_names import STRATEGIES
from analysis.base.verdicts import Verdict
from snapshots.db.store import Connection
from snapshots.queries import past_state, wrapper_breaks
from snapshots.queries.page_health import Health
from snapshots.tables import captures, series
from snapshots.tables.incidents import Ending
from snapshots.tables.pages import Page
from snapshots.tables.series import SeriesRow

NODE_KINDS = ("structure", "content", "style", "script")
# The strategy whose matched share says how large a change was.
RANKING_STRATEGY = "flexible"
_NO_BREAK = (Ending.FALSE_ALARM, Ending.ACCEPTED)


@dataclass(frozen=True)
class Change:
    row: SeriesRow
    share: float


def urgency(change: Change) -> tuple[bool, int, float]:
    """Sorts first what changed most, both within a page and among pages."""
    return change.row["verdict"] != Verdict.MAJOR, -change.row["severity"], change.share


@dataclass
class Mean:
    total: float = 0
    count: int = 0

    def add(self, value: float | None) -> None:
        if value is not None:
            self.total += value
            self.count += 1

    @property
    def value(self) -> float | None:
        return self.total / self.count if self.count else None


@dataclass
class Digest:
    page: Page
    # These two may lie before the range.
    last_checked_at: datetime | None = None
    last_good: SeriesRow | None = None
    verdicts: Counter[str | None] = field(default_factory=Counter)  # None counts those not analysed yet.
    last_outage: SeriesRow | None = None
    failing: bool = False  # The last analysed check in the range was an outage.
    largest_change: Change | None = None
    has_new_baseline: bool = False  # As when a redesign was accepted.
    is_broken: bool = False  # A wrapper was broken on it at the end of the range.
    was_broken: bool = False  # At some time in the range.
    nodes: dict[str, Mean] = field(default_factory=lambda: {kind: Mean() for kind in NODE_KINDS})
    shares: dict[str, Mean] = field(default_factory=lambda: {name: Mean() for name in STRATEGIES})
    change_sites: Mean = field(default_factory=Mean)
    changes_per_day: float | None = None  # As estimated at its latest check, whatever the range.

    @property
    def checks(self) -> int:
        return self.verdicts.total()

    @property
    def changes(self) -> int:
        return self.verdicts[Verdict.MINOR] + self.verdicts[Verdict.MAJOR]

    @property
    def status(self) -> str:
        """The first of these that holds. A page is quiet only if every check bears that out."""
        conditions = {
            "not checked": not self.checks,
            "failing": self.failing,
            "major change": self.verdicts[Verdict.MAJOR],
            "broken": self.is_broken,
            "was broken": self.was_broken,
            "new baseline": self.has_new_baseline,
            "minor change": self.verdicts[Verdict.MINOR],
            "recovered": self.last_outage,
            "not analysed": self.verdicts[None],
            "first capture": self.verdicts[Verdict.FIRST] == self.checks,
        }
        return next((status for status, holds in conditions.items() if holds), "quiet")

    def change_url(self, dashboard: str | None) -> str | None:
        """Return where that dashboard shows the change that broke a wrapper, or else the largest change."""
        if dashboard and self.was_broken:
            return f"{dashboard}/pages/{self.page.id}/break"
        if dashboard and self.largest_change:
            return f"{dashboard}/pages/{self.page.id}/change?new={self.largest_change.row['capture_id']}"
        return None

    def add(self, row: SeriesRow) -> None:
        self.verdicts[row["verdict"]] += 1
        self.last_checked_at = row["captured_at"]
        if row["verdict"] == Verdict.OUTAGE:
            self.last_outage, self.failing = row, True
        elif row["verdict"] is not None:
            for kind, mean in self.nodes.items():
                mean.add(row[f"{kind}_nodes"])
            # A first capture is compared with itself, which would flatter the means.
            if row["verdict"] != Verdict.FIRST:
                self._compare(row)
            elif self.last_good:
                self.has_new_baseline = True
            self.last_good, self.failing = row, False

    def _compare(self, row: SeriesRow) -> None:
        larger = max(row["structure_nodes"], (self.last_good or row)["structure_nodes"])
        for name, mean in self.shares.items():
            matched = row[f"{name}_matched"]  # Empty in rows from before the strategy existed.
            mean.add(None if matched is None else matched / larger)
        self.change_sites.add(row["flexible_changes"])
        if row["verdict"] in (Verdict.MINOR, Verdict.MAJOR):
            change = Change(row, (row[f"{RANKING_STRATEGY}_matched"] or 0) / larger)
            self.largest_change = min(change, self.largest_change or change, key=urgency)


def digest_of(db: Connection, page: Page, since: datetime, until: datetime) -> Digest:
    digest = Digest(page, last_good=past_state.last_good_row(db, page.id, before=since))
    for row in series.rows(db, page.id, since, until):
        digest.add(row)
    digest.changes_per_day = series.progress(db, page.id).page_state.change_rate.per_day
    if not digest.checks and (last := captures.latest(db, page.id, until)):
        digest.last_checked_at = last.captured_at
    return digest


def digests_of(
    db: Connection, chosen: list[Page], since: datetime, until: datetime, health: Mapping[int, Health]
) -> list[Digest]:
    """Return a digest for each page. A renamed class breaks a wrapper and changes no structure, so breaks count too."""
    broke = {
        broken.page_id
        for broken in wrapper_breaks.breaks(db, since)
        if broken.noticed_at <= until and broken.ending not in _NO_BREAK
    }
    digests = [digest_of(db, page, since, until) for page in chosen]
    for digest in digests:
        digest.is_broken = health.get(digest.page.id) is Health.BROKEN
        digest.was_broken = digest.is_broken or digest.page.id in broke
    return digests


def changed_most(digests: list[Digest]) -> list[Digest]:
    changed = [(urgency(digest.largest_change), digest) for digest in digests if digest.largest_change]
    return [digest for _, digest in sorted(changed, key=lambda pair: pair[0])]


def failed_most(digests: list[Digest]) -> list[Digest]:
    """Pages with an outage in the range, those still failing first."""
    failed = (digest for digest in digests if digest.last_outage)
    return sorted(failed, key=lambda digest: (not digest.failing, -digest.verdicts[Verdict.OUTAGE]))
