"""What one report covers, and which pages get a sheet of their own."""

from dataclasses import dataclass, field
from datetime import datetime

from reports.data.duplicate_summary import Duplicates, duplicates_among
from reports.data.page_summary import Digest, changed_most, digest_of, failed_most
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
    at_risk: dict[str, list[str]] | None = None  # The fragile selectors of each scraper. None if there is no scraper.

    @property
    def digests(self) -> list[Digest]:
        return self.detailed + self.rest

    @property
    def scope(self) -> str:
        return period(self.since, self.until) + ("" if self.tag is None else f" · pages tagged {self.tag}")


def gather(store: Store, since: datetime, until: datetime, tag: str | None) -> Contents:
    with store.read() as db:
        digests = by_importance([digest_of(db, page, since, until) for page in pages.listed(db, tag)])
        opened = incidents.open_during(db, since, until)
        sketches = texts.current_sketches(db, until)
        scrapers, health = scraper_summaries(db, until, since), health_by_page(db, until)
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
    """Major changes, failures, other changes, pages that recovered, those with nothing to tell, the quiet."""
    changed = changed_most(digests)
    urgent = [digest for digest in changed if digest.status == "major change"]
    failed = failed_most(digests)
    urgent += [digest for digest in failed if digest.failing]
    ordered = urgent + changed + failed + sorted(digests, key=lambda digest: digest.status == "quiet")
    return list({digest.page.id: digest for digest in ordered}.values())


def _worth_a_sheet(digests: list[Digest]) -> list[Digest]:
    # A page that never answered has nothing to plot.
    plottable = [digest for digest in digests if digest.last_good]
    if len(plottable) <= _ALL_IN_DETAIL:
        return plottable
    failing = [digest for digest in failed_most(plottable) if digest.failing]
    candidates = failing[:_KEPT_FOR_FAILING] + changed_most(plottable) + failing
    return list({digest.page.id: digest for digest in candidates}.values())[:_IN_DETAIL_OF_MANY]
