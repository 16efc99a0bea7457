"""Makes reports, on request and on their schedule, and lists them."""

import logging
import platform
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from monitor.alerts.alert_queue import queue_report
from monitor.alerts.dashboard_links import dashboard_url
from monitor.base.clock import Clock
from monitor.config.schedule import parse_schedule
from monitor.config.settings import ScheduleSettings
from monitor.home import Home
from monitor.reporting.page_wrappers import wrappers_by_page
from monitor.search.indexer import update_index
from monitor.wrappers.wrapper_list import wrapper_list
from reports.data.contents import Contents, by_importance, gather
from reports.data.coverage import coverage_from
from reports.data.page_summary import digests_of
from reports.data.pages_csv import pages_csv
from reports.messages.alert_text import report_text
from snapshots.db import locks
from snapshots.queries.page_health import health_by_page
from snapshots.queries.pagination import PageFilter, all_page_ids
from snapshots.tables import incidents, marks, pages, report_files
from snapshots.tables.marks import Mark
from snapshots.tables.outbox import Report

WEEK = timedelta(days=7)
_NEXT_REPORT = "next_report"
_LAST_REPORT = "last_report"
# reports.pdf names it too, but loads matplotlib.
_REPORT_FILE = "report.pdf"

log = logging.getLogger(__name__)


def report_range(clock: Clock, since: datetime | None, until: datetime | None) -> tuple[datetime, datetime]:
    """By default, the week up to now."""
    until = until or clock.now()
    return since or max(until, datetime.min.replace(tzinfo=UTC) + WEEK) - WEEK, until


def make_report(home: Home, since: datetime, until: datetime, tag: str | None = None, out: Path | None = None) -> Path:
    from monitor.reporting.page_wrappers import fragile_selectors
    from reports.pdf.report import write_report

    name = until.date().isoformat()
    if not WEEK - timedelta(days=1) < until - since < WEEK + timedelta(days=1):
        name = f"{since.date().isoformat()}_{name}"
    if tag:
        name += "_" + re.sub(r"\W+", "-", tag)[:40]
    update_index(home)
    contents = _with_wrappers(home, gather(home.store, since, until, tag))
    dashboard = dashboard_url(home) if home.settings.web.enabled else None
    contents = replace(contents, at_risk=fragile_selectors(home, tag), dashboard=dashboard)
    return write_report(home.store, out or home.path / "reports" / name, contents)


def _with_wrappers(home: Home, contents: Contents) -> Contents:
    """Add how the wrappers stand now. A report on a tag counts only those that read its pages."""
    entries = wrapper_list(home)
    if not entries:
        return contents
    named = [digest.page for digest in contents.digests if contents.tag or digest.last_outage or digest.was_broken]
    readers = wrappers_by_page(home, named)
    if contents.tag is not None:
        names = {name for own in readers.values() for name in own}
        entries = [entry for entry in entries if entry.name in names]
    coverage = coverage_from(entries, contents.scrapers) if entries else None
    return replace(contents, coverage=coverage, readers=readers)


def weeks_pages_csv(home: Home, wanted: PageFilter, dashboard: str) -> bytes:
    """Return the `pages.csv` that a report would have now, for the pages that pass the filter."""
    since, until = report_range(home.clock, None, None)
    with home.store.read() as db:
        chosen, health = pages.with_ids(db, all_page_ids(db, wanted)), health_by_page(db)
        return pages_csv(by_importance(digests_of(db, chosen, since, until, health)), health, dashboard)


def saved_reports(home_path: Path) -> dict[str, Path]:
    """By their folders' names, the newest first."""
    return {file.parent.name: file for file in sorted(home_path.glob(f"reports/*/{_REPORT_FILE}"), reverse=True)}


def report_if_due(home: Home) -> Path | None:
    """After downtime there is one report, which reaches back to the one before. Of many machines, one makes it."""
    with home.store.read() as db:
        planned = marks.get(db, _NEXT_REPORT)
    if planned and planned.note == _rule(home.settings.schedule) and planned.at > home.clock.now():
        return None
    with home.lock("report") as held:
        return _report_and_plan(home) if held else None


def _rule(schedule: ScheduleSettings) -> str:
    return f"{schedule.report} in {schedule.zone}"


def _report_and_plan(home: Home) -> Path | None:
    settings, now, rule = home.settings.schedule, home.clock.now(), _rule(home.settings.schedule)
    with home.store.read() as db:
        planned, last = marks.get(db, _NEXT_REPORT), marks.get(db, _LAST_REPORT)
    due_at = planned.at if planned and planned.note == rule else None
    if due_at and due_at > now:
        return None
    since = min(now - WEEK, last.at if last else now)
    pdf = make_report(home, since, now) if due_at else None
    following = parse_schedule(settings.report).next_after(home.clock.now(), settings.zone, due_at)
    with home.store.write() as db:
        locks.take(db, _NEXT_REPORT)
        if marks.get(db, _NEXT_REPORT) != planned:  # The server restarted, and another machine got the lock.
            return None
        marks.put(db, _NEXT_REPORT, Mark(following, rule))
        if pdf:
            marks.put(db, _LAST_REPORT, Mark(now))
            place = f"{platform.node()}:{pdf}" if home.machine else str(pdf)
            text = report_text(since, now, place, incidents.open_during(db, since, now))
            queue_report(db, home.settings.alerts, home.clock, Report(str(pdf), text.title, text.body))
            if home.machine:
                report_files.keep(db, str(pdf), pdf.read_bytes(), now)
            log.info("The report is at %s", pdf)
    return pdf
