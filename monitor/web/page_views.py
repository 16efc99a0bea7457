"""The overview, a page, its form, search and the reports."""

from datetime import timedelta

from flask import Blueprint, abort, flash, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from analysis.base.errors import InputError
from monitor.health.liveness import liveness_of
from monitor.pages import watchlist
from monitor.pages.page_details import describe_page
from monitor.search.page_search import search
from monitor.services.field_records import field_records
from monitor.services.incident_records import opened_by, some_incidents
from monitor.services.page_history import page_habits, page_series
from monitor.services.page_records import commonest_tags, page_records, verdict_counts
from monitor.services.report_builder import saved_reports
from monitor.services.scraper_records import scrapers_of_page
from monitor.web import charts, page_forms, request_params
from monitor.web.request_params import current_home, page_with
from snapshots.queries import pagination
from snapshots.tables import incidents
from snapshots.tables.incidents import UNRESOLVED
from snapshots.tables.pages import Page

routes = Blueprint("pages", __name__)

_PAGES_SHOWN = 50
_CAPTURES_SHOWN = 15
_INCIDENTS_SHOWN = 6
_SPARKLINE_CAPTURES = 30
_TAGS_OFFERED = 100


@routes.get("/")
def overview() -> str:
    home, wanted, offset = current_home(), request_params.page_filter(), request_params.number("offset")
    listed, total = page_records(home.store, wanted, offset, _PAGES_SHOWN, _SPARKLINE_CAPTURES)
    urgent, unresolved = some_incidents(home.store, UNRESOLVED, 0, _INCIDENTS_SHOWN)
    counts, tags = verdict_counts(home.store), commonest_tags(home.store, _TAGS_OFFERED)
    return render_template(
        "overview.html" if counts or request.args else "welcome.html",
        pages=listed,
        paging=(offset, _PAGES_SHOWN, total),
        wanted=wanted,
        incidents=urgent,
        unresolved=unresolved,
        counts={verdict: counts[verdict] for verdict in request_params.VERDICTS if verdict in counts},
        tags=tags,
        liveness=liveness_of(home),
    )


@routes.get("/pages/<id:page_id>")
def show(page_id: int) -> str:
    home, page = current_home(), page_with(page_id)
    rows, offset, days = (
        page_series(home, page),
        request_params.number("offset"),
        request_params.number("days", most=100_000),
    )
    latest, total = some_incidents(home.store, tuple(incidents.State), 0, _INCIDENTS_SHOWN, page.id)
    opened = opened_by(home.store, home.clock.now(), page.id)
    plotted = [row for row in rows if not days or rows[-1]["captured_at"] - row["captured_at"] <= timedelta(days)]
    return render_template(
        "page.html",
        page=page,
        facts=describe_page(home.store, home.settings.schedule, page),
        plots=charts.plots_of(plotted, opened),
        days=days,
        weeks=charts.calendar(rows),
        region_stats=page_habits(home.store, page),
        fields=field_records(home, page),
        scrapers=scrapers_of_page(home, page),
        incidents=latest,
        all_incidents=total,
        captures=rows[::-1][offset : offset + _CAPTURES_SHOWN],
        paging=(offset, _CAPTURES_SHOWN, len(rows)),
    )


@routes.route("/pages/new", methods=["GET", "POST"])
def add() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("page_form.html", values={})
    try:
        page, is_new = page_forms.add_over_web(current_home(), _typed())
    except InputError as error:
        return render_template("page_form.html", values=_typed(), error=str(error)), 400
    return _back_to(page, f"Added {page.name}." if is_new else f"{page.name} is watched already.")


@routes.route("/pages/<id:page_id>/edit", methods=["GET", "POST"])
def edit(page_id: int) -> ResponseReturnValue:
    page = page_with(page_id)
    if request.method != "POST":
        values, refusal = page_forms.editable_values(page), page_forms.why_not_editable(page)
        return render_template("page_form.html", page=page, values=values, error=refusal, locked=bool(refusal))
    try:
        changed = page_forms.edit_over_web(current_home(), page, _typed())
    except InputError as error:
        return render_template("page_form.html", page=page, values=_typed(), error=str(error)), 400
    return _back_to(page, "Nothing was changed." if changed is page else f"Changed {changed.name}.")


@routes.post("/pages/<id:page_id>/<any(pause,resume):action>")
def set_state(page_id: int, action: str) -> ResponseReturnValue:
    page = watchlist.set_state(current_home().store, page_with(page_id), page_forms.STATE_AFTER[action])
    return _back_to(page, f"{page.name} is {page.state}.")


@routes.post("/pages/<id:page_id>/check")
def check(page_id: int) -> ResponseReturnValue:
    _, outcome = request_params.checker().check(page_with(page_id))
    return _back_to(outcome.page, f"Checked just now. The verdict is {outcome.verdict}.")


@routes.get("/search")
def find() -> str:
    home, query = current_home(), request.args.get("q", "").strip()[:1000]
    if not query:
        return render_template("search.html", query="")
    named, total = page_records(home.store, pagination.PageFilter(query), 0, 10, _SPARKLINE_CAPTURES)
    try:
        hits, error = search(home, query, _PAGES_SHOWN), None
    except InputError as refusal:
        hits, error = [], str(refusal)
    return render_template("search.html", query=query, pages=named, total=total, hits=hits, error=error)


@routes.get("/reports")
def reports() -> str:
    home = current_home()
    return render_template("reports.html", files=saved_reports(home.path), schedule=home.settings.schedule.report)


@routes.get("/reports/<name>.pdf")
def report(name: str) -> ResponseReturnValue:
    file = saved_reports(current_home().path).get(name) or abort(404, "There is no such report.")
    return send_file(file.absolute(), as_attachment=True, download_name=f"domdrift-{name}.pdf")


def _typed() -> dict[str, str]:
    return {name: value.replace("\r\n", "\n").strip() for name, value in request.form.items() if name != "csrf"}


def _back_to(page: Page, message: str) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for("pages.show", page_id=page.id), 303)
