"""Which scrapers and files of selectors are broken, or were in a range. The overview and the report lead with it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime

from analysis.base.plain_text import counted
from snapshots.db.store import Connection
from snapshots.queries import wrapper_breaks
from snapshots.queries.wrapper_breaks import Break
from snapshots.tables import incidents, scrapers, wrappers
from snapshots.tables.incidents import Ending, Evidence

_PAGES_LOOKED_AT = 5


@dataclass(frozen=True)
class ScraperSummary:
    name: str
    is_code: bool
    incident_id: int
    page_id: int | None
    since: datetime
    ended_at: datetime | None  # None while it is broken.
    is_mended: bool  # It works again. Otherwise its incident was closed by hand.
    days_broken: float  # Within the range.
    loss: str = ""
    lost_share: float = 0
    has_patch: bool = False  # For a file of selectors, a repair.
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
    """With no `since`, only those that are broken now. The broken come first, the worst at the top."""
    coded = wrapper_breaks.scraper_names(db)
    by_name: dict[str, list[Break]] = defaultdict(list)
    for one in wrapper_breaks.breaks(db, since):
        if not since or one.noticed_at <= until:
            is_open = one.closed_at is None or one.closed_at > until
            by_name[one.subject].append(one._replace(closed_at=None) if is_open else one)
    found = [_summary(db, name, own, name in coded, since, until) for name, own in by_name.items()]
    return sorted(found, key=lambda one: (one.ended_at is not None, -one.lost_share, one.since, one.name))


def by_cause(summaries: list[ScraperSummary]) -> list[ScraperSummary]:
    """Return them with those that are broken at the same line as one. Those that lose most together come first."""
    alike: dict[object, list[ScraperSummary]] = defaultdict(list)
    for summary in summaries:
        alike[summary.line or summary.name].append(summary)
    groups = sorted(alike.values(), key=lambda group: (bool(group[0].ended_at), -sum(one.lost_share for one in group)))
    return [replace(first, others=tuple(other.name for other in rest)) for first, *rest in groups]


def _summary(
    db: Connection, name: str, own: list[Break], is_code: bool, since: datetime | None, until: datetime
) -> ScraperSummary:
    spans = _spans(own, until)
    days = sum(max((end - max(start, since or start)).total_seconds(), 0) for start, end in spans) / 86_400
    current = [one for one in own if one.closed_at is None]
    shown = current[0] if current else own[-1]
    incident, ended_at = incidents.with_id(db, shown.id), None if current else spans[-1][1]
    is_mended = not current and shown.ending == Ending.RECOVERED
    told = ScraperSummary(name, is_code, shown.id, shown.page_id, spans[-1][0], ended_at, is_mended, days)
    told = replace(told, reason=incident.evidence.reason if incident else "")
    if is_code:
        row = scrapers.named(db, name)
        if not (current and row and row.offer and row.incident_id == shown.id):
            return told
        share = row.offer.lost
        lines = row.offer.findings.lines
        told = replace(told, line=(row.project, lines[0].place) if lines else None)
        return replace(told, loss=f"{share:.0%} of its data", lost_share=share, has_patch=bool(row.offer.findings.diff))
    evidence = incident.evidence if incident else Evidence("")
    page_ids = list({field.page_id: None for field in wrappers.broken_fields(db, name)})
    states = (pair for page_id in page_ids[:_PAGES_LOOKED_AT] for pair in wrappers.states_of(db, page_id).items())
    of_file = [state for (wrapper, _), state in states if wrapper == name]
    return replace(
        told,
        loss=f"{counted(len(evidence.broken_fields), 'field')} on {counted(evidence.broken_pages, 'page')}",
        lost_share=sum(bool(state.problem) for state in of_file) / max(len(of_file), 1),
        has_patch=bool(current) and any(state.problem and state.repair and state.repair.selector for state in of_file),
    )


def _spans(own: list[Break], until: datetime) -> list[tuple[datetime, datetime]]:
    """Incidents that overlap or follow at once are one break."""
    spans: list[tuple[datetime, datetime]] = []
    for one in sorted(own, key=lambda one: one.noticed_at):
        if spans and one.noticed_at <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(spans[-1][1], one.closed_at or until)
        else:
            spans.append((one.noticed_at, one.closed_at or until))
    return spans
