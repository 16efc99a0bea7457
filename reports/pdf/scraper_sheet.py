"""The sheet for one broken scraper: its items and fill rates over time, above the structure of its page."""

from datetime import datetime
from itertools import cycle, islice

import numpy as np
import pandas as pd

from analysis.base.plain_text import counted
from analysis.base.verdicts import Verdict
from reports.data.dataframes import series_frame
from reports.data.plot_series import plot_series
from reports.data.scraper_history import ScraperHistory, scraper_history
from reports.data.scraper_summary import ScraperSummary
from reports.data.timeline import Timeline, in_days
from reports.figures.fonts import fit
from reports.figures.page_plots import PLOT_LEFT, draw_series
from reports.figures.sheet import BOTTOM, LEFT, RIGHT, SMALL_SIZE, Sheet
from reports.figures.styles import FIELD_STROKES, TOTAL
from reports.figures.time_plot import TimeAxis, TimePlot, key_to_marks
from reports.messages.phrases import day
from reports.pdf.scraper_table import scraper_state
from snapshots.db.store import Store
from snapshots.tables import pages, series

_TITLE, _DATES = 30.0, 26.0


def scraper_sheet(store: Store, summary: ScraperSummary, since: datetime, until: datetime) -> Sheet:
    with store.read() as db:
        history, page = scraper_history(db, summary.name, until), pages.with_id(db, summary.page_id or 0)
        structure = Timeline(series_frame(series.rows(db, summary.page_id or 0, until=until)), [summary.since])
    sheet = Sheet()
    sheet.heading(summary.title, f"Scraper, {scraper_state(summary)}")
    lost = f" It loses {summary.loss}." if summary.loss else ""
    sheet.line(f"Incident {summary.incident_id}, since {day(summary.since)}.{lost}")
    sheet.line(summary.reason)
    if summary.others:
        sheet.line(f"The plots are of {summary.name}. The same line broke {', '.join(summary.others)}.")
    if not history.times:
        sheet.line("No run of it is stored, so there is nothing to plot.", bold=True)
        return sheet
    if hidden := len(history.fill_rates) - len(_fields(history)):
        sheet.line(f"The plot shows the fields that fell most, and leaves out {counted(hidden, 'field')}.")
    runs = Timeline(pd.DataFrame({"captured_at": history.times, "verdict": Verdict.CONTENT.value}), [summary.since])
    # A function that makes its own connections has no page.
    has_page = bool(page and structure.good_captures)
    longest = min(runs, structure, key=lambda series: series.captured[0]) if has_page else runs
    time = TimeAxis.around(longest, in_days(since), in_days(until))
    height = (BOTTOM - sheet.y - 4 * _TITLE - _DATES) / 4

    def plot_of(title: str, timeline: Timeline) -> TimePlot:
        sheet.y += _TITLE + height
        sheet.text(LEFT, sheet.y - height - 16, title, size=9, bold=True)
        return TimePlot(sheet.axes(PLOT_LEFT, sheet.y - height, RIGHT - PLOT_LEFT, height), timeline, time)

    def finish(plot: TimePlot, unit: str, *, dated: bool = False) -> None:
        plot.finish(unit, dated=dated)
        if len(plot.handles) > 1:
            sheet.legend(plot.handles, sheet.y - height - 7)

    plot = plot_of("Items, on all its pages together", runs)
    plot.line(runs.spaced(np.array(history.items, float)), TOTAL, "items")
    finish(plot, "items")
    plot = plot_of("Fill rate of each field", runs)
    for (name, rates), stroke in zip(_fields(history), cycle(FIELD_STROKES), strict=False):
        plot.line(runs.spaced(np.array(rates)), stroke, " " + fit(name, 55, SMALL_SIZE))
    finish(plot, "% of items", dated=not has_page)
    if page is None or not has_page:
        return sheet
    plots = plot_series(structure)
    titled = {f"Nodes by kind on {page.name}": plots["node_kinds"], "Matched with the capture before": plots["matched"]}
    for title, all_series in titled.items():
        plot = plot_of(title, structure)
        for one in all_series:
            draw_series(plot, one)
        finish(plot, "nodes", dated=all_series is plots["matched"])
    sheet.legend(key_to_marks(structure, time), BOTTOM + 3.5)
    return sheet


def _fields(history: ScraperHistory) -> list[tuple[str, list[float]]]:
    return list(islice(history.fill_rates.items(), len(FIELD_STROKES)))
