"""A project whose file cannot be used, or whose scrapers are no longer watched, has an incident that blames no site."""

from dataclasses import replace
from datetime import timedelta

from analysis.base.plain_text import one_line
from monitor.alerts.lifecycle import end, end_incident, raise_incident
from monitor.home import Home
from monitor.wrappers.registry import Project, wrappers_of
from monitor.wrappers.standing import Status
from monitor.wrappers.status import standings_of
from reports.messages.offer_text import page_names
from reports.messages.scraper_text import NO_LONGER_WATCHED
from snapshots.db.store import Connection
from snapshots.tables import incidents, scrapers
from snapshots.tables.incidents import WRAPPER_FILE, Evidence

# A deploy takes no longer than this, and a scraper that is away meanwhile is nobody's concern.
DEPLOY_TIME = timedelta(minutes=15)
_SEVERITY = 40
_ON = " on the machine "


def watch_project(home: Home, project: Project) -> None:
    """Tell of its file's fault at once, and of scrapers that stay unwatched."""
    lapsed = _lapsed_scrapers(home, project)
    told = f"{page_names(list(lapsed))} {'is' if len(lapsed) == 1 else 'are'} {NO_LONGER_WATCHED}."
    reasons = {project.name: f"{told} {min(lapsed.values())}" if lapsed else None}
    of_the_file = project.name + (_ON + home.machine if home.machine else "")
    reasons[of_the_file] = project.fault or reasons.get(of_the_file)
    with home.store.read() as db:
        ongoing = {
            subject: incident
            for (kind, subject), incident in incidents.ongoing(db, None).items()
            if kind == WRAPPER_FILE
        }
    # That of another machine cannot end there once the store has been copied to a single home.
    strays = [subject for subject in ongoing if not home.machine and subject.startswith(project.name + _ON)]
    for subject, reason in (dict.fromkeys(strays) | reasons).items():
        known = ongoing.get(subject)
        if (known.evidence.reason if known else None) != (reason and one_line(reason)):
            with home.store.write() as db:
                _tell(db, home, project, subject, reason)


def end_faults(db: Connection, home: Home, project: str) -> None:
    """End them on every machine."""
    for (kind, subject), incident in incidents.ongoing(db, None).items():
        if kind == WRAPPER_FILE and subject.partition(_ON)[0] == project:
            end(db, home.settings.alerts, home.clock, incident, "the wrapper was added again or removed", quietly=True)


def _tell(db: Connection, home: Home, project: Project, subject: str, reason: str | None) -> None:
    if reason is None:
        end_incident(db, home.settings.alerts, home.clock, WRAPPER_FILE, subject=subject)
        return
    details = ("This is the wrapper's own fault, and says nothing about any site.",)
    evidence = Evidence(
        one_line(reason), _SEVERITY, details, ("wrapper", "check", project.name), project.settings.owner
    )
    incident = raise_incident(db, home.settings.alerts, home.clock, WRAPPER_FILE, evidence, subject=subject)
    incidents.save(db, replace(incident, evidence=evidence))


def _lapsed_scrapers(home: Home, project: Project) -> dict[str, str]:
    """Return why each is unwatched, of those that used to be watched and have been away for longer than a deploy."""
    lapsed, now = {}, home.clock.now()
    for status, standing in standings_of(home, wrappers_of(home.store, project)):
        row = status.wrapper.row
        since = (
            min(row.unwatched_since or now, now)
            if standing.status is Status.UNWATCHED and (standing.is_lapse or row.unusable)
            else None
        )
        if since != row.unwatched_since:
            with home.store.write() as db:
                if locked := scrapers.lock(db, row.name):
                    scrapers.save_scraper(db, replace(locked, unwatched_since=since))
        if standing.is_lapse and since and now - since > DEPLOY_TIME:
            lapsed[row.name] = standing.why or ""
    return lapsed
