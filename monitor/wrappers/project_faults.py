"""A project that cannot be run has one incident on each machine, which says nothing about any site."""

from dataclasses import replace

from analysis.base.plain_text import one_line
from monitor.alerts.lifecycle import end, end_incident, raise_incident
from monitor.home import Home
from monitor.wrappers.projects import Project
from snapshots.db.store import Connection
from snapshots.queries import health
from snapshots.tables import incidents, scrapers
from snapshots.tables.incidents import WRAPPER_FILE, Evidence

_SEVERITY = 40
_ON = " on the machine "


def tell_changed_faults(home: Home, project: Project) -> None:
    """It writes nothing while nothing changes."""
    with home.store.read() as db:
        is_told = health.has_ongoing(db, None, WRAPPER_FILE, _subject(home, project))
        is_faulty = _reason(db, home, project) is not None
    if is_told != is_faulty:
        with home.store.write() as db:
            tell_faults(db, home, project)


def tell_faults(db: Connection, home: Home, project: Project) -> None:
    reason, subject = _reason(db, home, project), _subject(home, project)
    if reason is None:
        end_incident(db, home.settings.alerts, home.clock, WRAPPER_FILE, subject=subject)
        return
    details = ("This is the wrapper's own fault, and says nothing about any site.",)
    evidence = Evidence(
        one_line(reason), _SEVERITY, details, ("wrapper", "check", project.name), project.settings.owner
    )
    raise_incident(db, home.settings.alerts, home.clock, WRAPPER_FILE, evidence, subject=subject)


def set_fault(db: Connection, home: Home, project: Project, scraper: str, fault: str | None) -> None:
    """Why that scraper cannot be started on this machine, or None if it can."""
    if (row := scrapers.lock(db, scraper)) and row.faults.get(home.machine) != fault:
        faults = {machine: one for machine, one in (row.faults | {home.machine: fault}).items() if one}
        scrapers.save_scraper(db, replace(row, faults=faults))
        tell_faults(db, home, project)


def end_faults(db: Connection, home: Home, project: str) -> None:
    """On every machine."""
    for (kind, subject), incident in incidents.ongoing(db, None).items():
        if kind == WRAPPER_FILE and subject.partition(_ON)[0] == project:
            end(db, home.settings.alerts, home.clock, incident, "the wrapper was added again or removed", quietly=True)


def _reason(db: Connection, home: Home, project: Project) -> str | None:
    rows = scrapers.of_project(db, project.name)
    faults = {row.name: fault for row in rows if (fault := row.faults.get(home.machine))}
    which = f"{', '.join(faults)}: " if len(faults) < len(rows) else ""
    return project.fault or next((which + fault for fault in faults.values()), None)


def _subject(home: Home, project: Project) -> str:
    return project.name + (_ON + home.machine if home.machine else "")
