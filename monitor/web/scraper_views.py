"""The scrapers, one of them, and what can be done about its break."""

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from analysis.base.errors import InputError
from monitor.alerts.sender import program_of
from monitor.fixes.cases import failing_case_zip
from monitor.fixes.patch_acceptance import apply_patch, offered_patch, patched_files
from monitor.triage.incident_actions import add_note
from monitor.web import charts, request_params
from monitor.web.data.scraper_overview import matching_wrappers, scraper_details, selector_file_details
from monitor.web.request_params import current_home, scraper_named
from monitor.wrappers.projects import RegisteredScraper
from monitor.wrappers.registry import all_wrappers
from monitor.wrappers.scraper_status import present_status
from reports.data.coverage import STATUSES, coverage_from
from reports.messages.alert_text import next_step

routes = Blueprint("scrapers", __name__)

_WRAPPERS_SHOWN = 100


@routes.get("/scrapers")
def listing() -> str:
    status, text = request_params.choice("status", STATUSES), request.args.get("q", "").strip()[:1000]
    offset, matching = request_params.number("offset"), matching_wrappers(current_home(), text)
    chosen = [entry for entry in matching if status in ("", entry.status)]
    return render_template(
        "scrapers.html",
        wrappers=chosen[offset : offset + _WRAPPERS_SHOWN],
        counts=coverage_from(matching, ()).counts,
        status=status,
        text=text,
        paging=(offset, _WRAPPERS_SHOWN, len(chosen)),
    )


@routes.get("/scrapers/<path:name>")
def show(name: str) -> str:
    home = current_home()
    for registered in all_wrappers(home):
        if registered.wrapper.name == name:
            return render_template("selector_file.html", details=selector_file_details(home, registered))
    found = scraper_named(name)
    details, offer = scraper_details(home, found), found.row.offer
    return render_template(
        "scraper.html",
        found=found,
        details=details,
        plots=charts.scraper_plots(details.history, details.incidents),
        advice=offer and next_step(name, offer.findings, program_of(home.path)),
    )


@routes.post("/patches")
def accept_patch() -> ResponseReturnValue:
    home, found = current_home(), _noted()
    try:
        files = patched_files(*offered_patch([found], request.form["patch"]))
        checked = [present_status(home, one) for one in apply_patch(home, found, files)]
    except InputError as error:
        flash(str(error), "bad")
        return _back_to(found)
    broken = [status.found.name for status in checked if status and status.broken]
    told = f"The patch was written to {', '.join(f'`{file}`' for file in files)}."
    after = f" Still broken: {', '.join(broken)}." if broken else " The scraper works again."
    flash(told + after, "warn" if broken else "good")
    return _back_to(found)


@routes.post("/failing-cases")
def failing_case() -> ResponseReturnValue:
    found = scraper_named(request.form["scraper"])
    try:
        content = failing_case_zip(current_home(), found)
    except InputError as error:
        flash(str(error), "bad")
        return _back_to(found)
    return Response(content, 200, {"Content-Disposition": 'attachment; filename="failing-case.zip"'}, "application/zip")


def _noted() -> RegisteredScraper:
    found = scraper_named(request.form["scraper"])
    if found.row.incident_id:
        add_note(current_home(), found.row.incident_id, request.form.get("note", "").strip())
    return found


def _back_to(found: RegisteredScraper) -> ResponseReturnValue:
    if incident_id := request.form.get("incident", type=int):
        return redirect(url_for("incidents.show", incident_id=incident_id), 303)
    return redirect(url_for("scrapers.show", name=found.name), 303)
