"""Which wrappers are broken, or were in a range. The overview and the report lead with it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime

from snapshots.db.store import Connection
from snapshots.queries import wrapper_breaks
from snapshots.queries.wrapper_breaks import Break
from snapshots.tables import incidents, scrapers
from snapshots.tables.incidents import Ending


@dataclass(frozen=True)
class ScraperSummary:
    name: str
    is_registered: bool  # It has not been removed since.
    incident_id: int
    page_id: int | None
    since: datetime
    ended_at: datetime | None  # None while it is broken.
    is_mended: bool  # It works again. Otherwise its incident was closed by hand.
    days_broken: float  # Within the range.
    loss: str = ""
    lost_share: float = 0
    has_patch: bool = False
    reason: str = ""
    line: tuple[str, str] | None = None  # Its project, and the FILE:LINE at which it is broken.
    others: tuple[str, ...] = ()  # The scrapers that are broken at the same line.

    @property
    def title(self) -> str:
        return title_of(self.name, len(self.others))


def title_of(name: str, others: int) -> str:
    """Name a group by its first member, as in "town1 and 11 more"."""
    return f"{name} and {others:,} more" if others else name


def scraper_summaries(db: Connection, until: datetime, since: datetime | None = None) -> list[ScraperSummary]:
    """Return the broken first, the worst at the top. With no `since`, there are only those that are broken now."""
    by_name: dict[str, list[Break]] = defaultdict(list)
    for span in wrapper_breaks.breaks(db, since):
        if not since or span.noticed_at <= until:
            is_open = span.closed_at is None or span.closed_at > until
            by_name[span.subject].append(span._replace(closed_at=None) if is_open else span)
    summaries = [_summary(db, name, own, since, until) for name, own in by_name.items()]
    return sorted(summaries, key=lambda told: (told.ended_at is not None, -told.lost_share, told.since, told.name))


def by_cause(summaries: list[ScraperSummary]) -> list[ScraperSummary]:
    """Return them with those that are broken at the same line as one. Those that lose most together come first."""
    alike: dict[object, list[ScraperSummary]] = defaultdict(list)
    for summary in summaries:
        alike[summary.line or summary.name].append(summary)
    groups = sorted(
        alike.values(), key=lambda group: (bool(group[0].ended_at), -sum(told.lost_share for told in group))
    )
    return [replace(first, others=tuple(other.name for other in rest)) for first, *rest in groups]


def _summary(db: Connection, name: str, own: list[Break], since: datetime | None, until: datetime) -> ScraperSummary:
    spans, row = _spans(own, until), scrapers.named(db, name)
    days = sum(max((end - max(start, since or start)).total_seconds(), 0) for start, end in spans) / 86_400
    current = [span for span in own if span.closed_at is None]
    shown = current[0] if current else own[-1]
    incident, ended_at = incidents.with_id(db, shown.id), None if current else spans[-1][1]
    is_mended = not current and shown.ending == Ending.RECOVERED
    told = ScraperSummary(name, row is not None, shown.id, shown.page_id, spans[-1][0], ended_at, is_mended, days)
    told = replace(told, reason=incident.evidence.reason if incident else "")
    if not (current and row and row.offer and row.incident_id == shown.id):
        return told
    share, lines = row.offer.lost, row.offer.findings.lines
    told = replace(told, line=(row.project, lines[0].place) if lines else None)
    return replace(told, loss=f"{share:.0%} of its data", lost_share=share, has_patch=bool(row.offer.findings.diff))


def _spans(own: list[Break], until: datetime) -> list[tuple[datetime, datetime]]:
    """Return when each break began and ended. Incidents that overlap or follow at once are one break."""
    spans: list[tuple[datetime, datetime]] = []
    for span in sorted(own, key=lambda span: span.noticed_at):
        if spans and span.noticed_at <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(spans[-1][1], span.closed_at or until)
        else:
            spans.append((span.noticed_at, span.closed_at or until))
    return spans
