"""Two captures side by side."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from analysis.base.errors import InputError
from monitor.history.captures import capture_record, shown_sample
from monitor.history.comparisons import PageDiff, compare_pages
from monitor.history.page_history import accepted_ids, page_series
from monitor.pages.lookup import capture_of_page
from monitor.reporting.page_wrappers import breaking_change
from monitor.web import charts
from monitor.web.data.capture_preview import outlines
from monitor.web.request_params import capture_with, current_home, page_with
from monitor.workers.process_pool import LimitError
from reports.diffs.comparison_text import strategy_table
from reports.diffs.side_by_side import MOST_ROWS
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page
from snapshots.tables.series import SeriesRow

routes = Blueprint("changes", __name__)

# On each side of the chosen ones. Choosing one at the edge brings the next into the list.
_NEIGHBOURS = 300


@routes.get("/pages/<id:page_id>/change")
def show(page_id: int) -> ResponseReturnValue:
    home, page = current_home(), page_with(page_id)
    rows = charts.with_marks(page_series(home, page), accepted_ids(home.store, page))

    def side(reference: str | None) -> Capture:
        if reference and reference.isdecimal():  # It may be another page's.
            return capture_with(int(reference[:19]))[1]
        return capture_of_page(home.store, page, reference or None)

    chosen: dict[str, Capture] = {}
    try:
        chosen["new"] = new = side(request.args.get("new"))
        chosen["old"] = old = side(
            request.args.get("old") or str(capture_record(home.store, new)["previous_id"] or new.id)
        )
        if old.page_id == new.page_id and old.position > new.position:
            old, new = new, old
            chosen.update(old=old, new=new)
        diff, marked = diff_of(page, old, new), outlines(home, page, old, new)
    except (InputError, LimitError) as error:
        form = _form(rows, chosen)
        status = 400 if isinstance(error, InputError) else 422
        return render_template("change.html", page=page, error=str(error), **chosen, **form), status
    return render_template(
        "change.html",
        page=page,
        comparison=diff.comparison,
        strategies=strategy_table(diff.comparison),
        rows=diff.rows,
        is_cut=len(diff.rows) == MOST_ROWS,
        outlines=marked,
        **chosen,
        **_form(rows, chosen),
    )


@routes.get("/pages/<id:page_id>/break")
def of_break(page_id: int) -> ResponseReturnValue:
    """Lead to the change in which a wrapper last broke on the page, whatever that change's verdict."""
    old, new = breaking_change(current_home(), page_with(page_id))
    return redirect(url_for("changes.show", page_id=page_id, old=old, new=new))


def diff_of(page: Page, old: Capture, new: Capture) -> PageDiff:
    home = current_home()
    # Either can be another page's capture.
    before, after = (shown_sample(home, page_with(capture.page_id), capture) for capture in (old, new))
    return compare_pages(home.limits, before, after, home.analysis_options(page))


def _form(rows: list[SeriesRow], chosen: dict[str, Capture]) -> dict[str, object]:
    """The captures to choose from, the newest first, and the changes before and after this one."""
    places = {row["capture_id"]: place for place, row in enumerate(rows)}
    old, new = (places.get(one.id if (one := chosen.get(name)) else 0, len(rows)) for name in ("old", "new"))
    changes = [place for place, row in enumerate(rows) if place and row["mark"] in charts.CHANGES]
    near = (
        row
        for place, row in enumerate(rows)
        if min(abs(place - old), abs(place - new)) <= _NEIGHBOURS or row["mark"] in ("major", "accepted", "first")
    )
    return {
        "listed": list(near)[::-1],
        "earlier": next((rows[place]["capture_id"] for place in reversed(changes) if place < new), None),
        "later": next((rows[place]["capture_id"] for place in changes if place > new), None),
    }
