"""Keeps a project's scrapers in step with its source."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from monitor.home import Home
from monitor.scrapers.process_limits import ScraperError
from monitor.scrapers.runner_pool import runner_for
from monitor.scrapers.source_folder import Source
from monitor.wrappers.registration import described_row, set_spiders
from monitor.wrappers.registry import Project
from snapshots.db.store import Connection
from snapshots.tables import scrapers

# Until then it keeps its history, its expectations and its incident, as it may only be on another branch.
_RETIRED_AFTER = timedelta(days=7)


def follow_project(home: Home, project: Project, source: Source) -> None:
    """List its spiders, or see what its function takes, if the source has changed. A failed import changes nothing."""
    version = f"{source.digest} {home.clock.now():%F} {project.settings.spiders}"
    if project.row.listed_digest == version or project.row.machine not in ("", home.machine):
        return
    scraper, spiders, described = project.scraper(""), None, None
    with suppress(ScraperError):
        if scraper.has_callbacks:
            with runner_for(scraper, source) as runner:
                spiders = runner.spiders(scraper, home.clock)
        else:
            described = described_row(home, project)
    with home.store.write() as db:
        if spiders is not None:
            kept = project.settings.spiders or [*spiders, *_not_retired(db, home, project)]
            set_spiders(db, home, project.name, {name: spiders.get(name) for name in kept})
        if described and (row := scrapers.lock(db, project.name)):
            scrapers.save_scraper(db, replace(row, takes=described.takes, files=described.files))
        scrapers.save_listed_digest(db, project.name, version)


def _not_retired(db: Connection, home: Home, project: Project) -> list[str]:
    now = home.clock.now()
    rows = scrapers.of_project(db, project.name)
    return [row.target for row in rows if not row.unusable or (row.unwatched_since or now) > now - _RETIRED_AFTER]
