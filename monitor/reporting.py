"""Makes reports, on request and on their schedule."""

import logging
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from monitor.alerting.queueing import queue_report
from monitor.home import Home
from monitor.schedule import parse_schedule
from reports.alert_text import report_text
from snapshots import incidents, marks
from snapshots.marks import Mark
from snapshots.outbox import Report

WEEK = timedelta(days=7)
_NEXT_REPORT = "next_report"
_LAST_REPORT = "last_report"

log = logging.getLogger(__name__)


def report_range(home: Home, since: datetime | None, until: datetime | None) -> tuple[datetime, datetime]:
    """By default, the week up to now."""
    until = until or home.clock.now()
    return since or max(until, datetime.min.replace(tzinfo=UTC) + WEEK) - WEEK, until


def make_report(home: Home, since: datetime, until: datetime, tag: str | None = None, out: Path | None = None) -> Path:
    from reports.report import write_report

    name = until.date().isoformat()
    if not WEEK - timedelta(days=1) < until - since < WEEK + timedelta(days=1):
        name = f"{since.date().isoformat()}_{name}"
    if tag:
        name += "_" + re.sub(r"\W+", "-", tag)[:40]
    return write_report(home.store, out or home.path / "reports" / name, since, until, tag)


def report_if_due(home: Home) -> Path | None:
    """After downtime there is one report, which reaches back to the one before."""
    settings, now = home.settings.schedule, home.clock.now()
    rule = f"{settings.report} in {settings.zone}"
    with home.store.read() as db:
        planned, last = marks.get(db, _NEXT_REPORT), marks.get(db, _LAST_REPORT)
    due_at = planned.at if planned and planned.note == rule else None
    if due_at and due_at > now:
        return None
    since = min(now - WEEK, last.at if last else now)
    pdf = make_report(home, since, now) if due_at else None
    following = parse_schedule(settings.report).next_after(home.clock.now(), settings.zone, due_at)
    with home.store.write() as db:
        marks.put(db, _NEXT_REPORT, Mark(following, rule))
        if pdf:
            marks.put(db, _LAST_REPORT, Mark(now))
            text = report_text(since, now, str(pdf), incidents.open_during(db, since, now))
            queue_report(db, home, Report(str(pdf), text.title, text.body))
            log.info("The report is at %s", pdf)
    return pdf
