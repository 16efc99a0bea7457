"""The sheet for one page: a few facts, then its plots."""

from datetime import datetime

from analysis.base.plain_text import counted
from analysis.base.verdicts import Verdict
from reports.data.dataframes import series_frame
from reports.data.page_summary import RANKING_STRATEGY, Digest, digest_of
from reports.data.timeline import Timeline, in_days
from reports.figures.page_plots import draw_plots
from reports.figures.sheet import Sheet
from reports.figures.time_plot import TimeAxis
from reports.messages.change_rate_text import rate_of_change, regions_by_churn
from reports.messages.phrases import day, percent, period
from reports.pdf.incident_table import by_urgency, incident_line
from snapshots.db.store import Store
from snapshots.tables import incidents, series
from snapshots.tables.pages import Page, State

_MOST_INCIDENTS_TOLD = 2


def page_png(store: Store, page: Page, since: datetime, until: datetime) -> bytes:
    """The page's history up to `until`, with the range marked in it."""
    with store.read() as db:
        digest = digest_of(db, page, since, until)
    return page_sheet(store, digest, since, until).png()


def page_sheet(store: Store, digest: Digest, since: datetime, until: datetime) -> Sheet:
    with store.read() as db:
        frame = series_frame(series.rows(db, digest.page.id, until=until))
        ever = incidents.open_during(db, None, until, digest.page.id)
        region_stats = series.progress(db, digest.page.id).page_state.region_stats
    timeline = Timeline(frame, [incident.noticed_at for incident in ever])
    current = [incident for incident in ever if (incident.closed_at or until) >= since]
    sheet = Sheet()
    sheet.heading(digest.page.name, digest.page.url)
    for incident in by_urgency(current, until)[:_MOST_INCIDENTS_TOLD]:
        sheet.line(incident_line(incident, until))
    if untold := by_urgency(current, until)[_MOST_INCIDENTS_TOLD:]:
        sheet.line(f"It had {counted(len(untold), 'more incident')}, which `domdrift incidents --all` lists.")
    for fact in _facts(digest, since, until):
        sheet.line(fact)
    if region_stats.kind:
        for line in (f"A {region_stats.kind} page: {rate_of_change(region_stats)}.", *regions_by_churn(region_stats)):
            sheet.line(line)
    if timeline.good_captures == 0:
        sheet.line("No good capture has been analysed yet, so there is nothing to plot.", bold=True)
        return sheet
    first, last = (day(frame["captured_at"].iloc[index]) for index in (0, -1))
    span = f"of {first}" if first == last else f"from {first} to {last}"
    sheet.line(f"The plots show {counted(len(frame), 'capture')} {span}.")
    if timeline.good_captures == 1:
        sheet.line("There is only one good capture, so nothing to compare yet.", bold=True)
    draw_plots(sheet, timeline, TimeAxis.around(timeline, in_days(since), in_days(until)))
    return sheet


def _facts(digest: Digest, since: datetime, until: datetime) -> list[str]:
    """A line each. The plots take whatever height is left."""
    facts = [f"{period(since, until)}: {_tally(digest)}."]
    if change := digest.largest_change:
        row = change.row
        matched = f"{percent(change.share)} matched by {RANKING_STRATEGY}"
        facts.append(f"Largest change, {day(row['captured_at'])} ({row['verdict']}, {matched}): {row['reason']}")
    if outage := digest.last_outage:
        state = "still failing" if digest.failing else "since recovered"
        facts.append(f"Last outage, {day(outage['captured_at'])} ({state}): {outage['reason']}")
    if digest.page.state == State.PAUSED:
        facts.append("The page is paused.")
    return facts


def _tally(digest: Digest) -> str:
    if not digest.checks:
        return "no check in this range"
    counts = digest.verdicts
    notable = [f"{counts[verdict]:,} {verdict}" for verdict in (Verdict.MAJOR, Verdict.MINOR) if counts[verdict]]
    if digest.changes:
        notable[-1] += " change" if (counts[Verdict.MINOR] or counts[Verdict.MAJOR]) == 1 else " changes"
    elif digest.change_sites.count:
        notable.append("no change of structure")
    if counts[Verdict.OUTAGE]:
        notable.append(counted(counts[Verdict.OUTAGE], "outage"))
    if counts[None]:
        notable.append(f"{counts[None]:,} not analysed yet")
    return ", ".join([counted(digest.checks, "check"), *notable])
