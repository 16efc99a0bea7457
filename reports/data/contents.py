"""What one report covers, and which pages get a sheet of their own."""

from dataclasses import dataclass, field
from datetime import datetime

from analysis.base.errors import InputError
from reports.data.coverage import Coverage
from reports.data.duplicate_summary import Duplicates, duplicates_among
from reports.data.page_summary import Digest, changed_most, digests_of, failed_most
from reports.data.scraper_summary import ScraperSummary, scraper_summaries
from reports.data.template_summary import groups_line, groups_of
from reports.messages.phrases import period
from snapshots.db.store import Store
from snapshots.queries.page_health import Health, health_by_page
from snapshots.tables import incidents, pages, texts
from snapshots.tables.incidents import Incident

# Up to this many pages with something to plot, each has a sheet. Beyond it, only those that matter do.
_ALL_IN_DETAIL = 30
_IN_DETAIL_OF_MANY = 20
_KEPT_FOR_FAILING = 5
_KEPT_FOR_BROKEN = 5


@dataclass(frozen=True)
class Contents:
    since: datetime
    until: datetime
    tag: str | None
    detailed: list[Digest]
    rest: list[Digest]
    incidents: list[Incident]  # Those that were open at some time in the range.
    templates: str = ""  # How few templates the pages have, where that is news.
    duplicates: list[Duplicates] = field(default_factory=list)
    scrapers: list[ScraperSummary] = field(default_factory=list)  # Those that were broken at some time in the range.
    health: dict[int, Health] = field(default_factory=dict)
    # The store alone cannot tell the rest, so whoever asks for the report adds it.
    at_risk: dict[str, list[str]] = field(default_factory=dict)  # The fragile selectors of each wrapper.
    coverage: Coverage | None = None  # As it is when the report is made. None if there is no wrapper.
    readers: dict[int, list[str]] = field(default_factory=dict)  # The wrappers of each page that failed or broke.
    dashboard: str | None = None  # Its URL.

    @property
    def digests(self) -> list[Digest]:
        return self.detailed + self.rest

    @property
    def scope(self) -> str:
        return period(self.since, self.until) + ("" if self.tag is None else f" · pages tagged {self.tag}")


def gather(store: Store, since: datetime, until: datetime, tag: str | None) -> Contents:
    """Return what the store tells of the active and paused pages. Both bounds are included."""
    if since > until:
        raise InputError(f"The range {period(since, until)} ends before it starts. Give the earlier time first.")
    with store.read() as db:
        health = health_by_page(db, until)
        digests = by_importance(digests_of(db, pages.listed(db, tag), since, until, health))
        opened = incidents.open_during(db, since, until)
        sketches = texts.current_sketches(db, until)
        scrapers = scraper_summaries(db, until, since)
        groups = groups_of(db, (digest.page for digest in digests))
    templates = groups_line(groups) if 2 * len(groups) <= sum(len(group.members) for group in groups) > 0 else ""
    covered = {digest.page.id for digest in digests} | ({None} if tag is None else set())
    chosen = {digest.page.id for digest in _worth_a_sheet(digests)}
    detailed = [digest for digest in digests if digest.page.id in chosen]
    detailed.sort(key=lambda digest: not digest.checks)  # Their plots hold nothing from the range.
    rest = [digest for digest in digests if digest.page.id not in chosen]
    return Contents(
        since,
        until,
        tag,
        detailed,
        rest,
        [incident for incident in opened if incident.page_id in covered],
        templates=templates,
        scrapers=[one for one in scrapers if one.page_id in covered],
        health=health,
        duplicates=duplicates_among({d.page.name: sketches[d.page.id] for d in digests if d.page.id in sketches}),
    )


def by_importance(digests: list[Digest]) -> list[Digest]:
    """Major changes, failures, breaks, other changes, pages that recovered, those with nothing to tell, the quiet."""
    changed = changed_most(digests)
    urgent = [digest for digest in changed if digest.status == "major change"]
    failed = failed_most(digests)
    urgent += [digest for digest in failed if digest.failing]
    urgent += [digest for digest in digests if digest.is_broken]
    urgent += [digest for digest in digests if digest.was_broken]
    ordered = urgent + changed + failed + sorted(digests, key=lambda digest: digest.status == "quiet")
    return list({digest.page.id: digest for digest in ordered}.values())


def _worth_a_sheet(digests: list[Digest]) -> list[Digest]:
    # A page that never answered has nothing to plot.
    plottable = [digest for digest in digests if digest.last_good]
    if len(plottable) <= _ALL_IN_DETAIL:
        return plottable
    failing = [digest for digest in failed_most(plottable) if digest.failing]
    broken = [digest for digest in plottable if digest.is_broken]
    candidates = failing[:_KEPT_FOR_FAILING] + broken[:_KEPT_FOR_BROKEN] + changed_most(plottable) + failing
    return list({digest.page.id: digest for digest in candidates}.values())[:_IN_DETAIL_OF_MANY]
