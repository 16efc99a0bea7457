"""Reads a page's series for the command line, the dashboard and the Python API."""

from collections.abc import Iterator
from datetime import datetime

from analysis.base.errors import InputError
from analysis.base.measure_names import STRATEGIES
from analysis.base.times import format_time
from analysis.base.verdicts import Verdict
from analysis.detection.region_stats import RegionStats
from analysis.diff.measures import cumulative_measures
from analysis.dom.tree import StructureTree
from analysis.formats.registry import tree_of
from monitor.home import Home
from monitor.pages.lookup import capture_at
from monitor.pipeline.analyser import analyse_page
from snapshots.db.store import Store
from snapshots.tables import captures, decisions, series
from snapshots.tables.pages import Page
from snapshots.tables.series import SeriesRow


def page_series(
    home: Home, page: Page, since: datetime | None = None, until: datetime | None = None, baseline: str | None = None
) -> list[SeriesRow]:
    """With a `baseline`, the cumulative columns are measured from the last good capture at or before that time."""
    analyse_page(home, page)
    with home.store.read() as db:
        rows = list(series.rows(db, page.id, since, until))
    return rows if baseline is None else list(_rebased(home, page, rows, _baseline_row(home.store, page, baseline)))


def page_habits(store: Store, page: Page) -> RegionStats:
    with store.read() as db:
        return series.progress(db, page.id).page_state.region_stats


def accepted_ids(store: Store, page: Page) -> set[int]:
    with store.read() as db:
        return decisions.accepted(db, page.id)


def _baseline_row(store: Store, page: Page, at: str) -> SeriesRow:
    with store.read() as db:
        chosen = capture_at(db, page, at)
        good = [row for row in series.rows(db, page.id, until=chosen.captured_at) if _is_good(row)]
    if not (earlier := [row for row in good if _position(row) <= chosen.position]):
        raise InputError(f"{page.name!r} has no good capture by {format_time(chosen.captured_at)}. Give a later time.")
    return earlier[-1]


def _rebased(home: Home, page: Page, rows: list[SeriesRow], baseline: SeriesRow) -> Iterator[SeriesRow]:
    first = _tree(home, page, baseline)
    for row in rows:
        if _is_good(row) and _position(row) >= _position(baseline):
            yield row | cumulative_measures(first, _tree(home, page, row))
        else:
            yield row | {f"{strategy}_cumulative": None for strategy in STRATEGIES}


def _tree(home: Home, page: Page, row: SeriesRow) -> StructureTree:
    with home.store.read() as db:
        page_input = captures.page_input(db, capture_at(db, page, str(row["capture_id"])))
    return tree_of(page_input, home.analysis_options(page))


def _is_good(row: SeriesRow) -> bool:
    return row["verdict"] not in (None, Verdict.OUTAGE)


def _position(row: SeriesRow) -> captures.Position:
    return row["captured_at"], row["capture_id"]
