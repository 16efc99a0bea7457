"""The scrapers, one of them, and what can be done about its break."""

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from analysis.base.errors import InputError
from monitor.alerts.sender import program_of
from monitor.fixes.cases import failing_case_zip
from monitor.fixes.patch_acceptance import apply_patch, is_outdated, offered_patch, patched_files
from monitor.fixes.pointing import forget_selectors
from monitor.fixes.relearning import relearn, status_to_relearn
from monitor.pipeline.scraper_work import bring_up_to_date
from monitor.triage.incident_actions import add_note, resolve_incidents
from monitor.web import charts, request_params
from monitor.web.data.remedies import remedies_for
from monitor.web.data.run_details import run_details, stored_items
from monitor.web.data.scraper_overview import matching_wrappers, scraper_details, selector_file_details
from monitor.web.request_params import current_home, scraper_named
from monitor.wrappers.projects import RegisteredScraper
from monitor.wrappers.registry import all_wrappers
from monitor.wrappers.scraper_offers import symptoms_key
from monitor.wrappers.scraper_status import present_status
from reports.data.coverage import STATUSES, coverage_from
from reports.data.item_table import RowState, items_csv, items_json
from reports.messages.alert_text import next_step
from snapshots.tables.incidents import Ending

routes = Blueprint("scrapers", __name__)

_WRAPPERS_SHOWN = 100
_ITEMS_SHOWN = 25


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
    details, remedies = scraper_details(home, found), remedies_for(home, found)
    run_id, other_id = (request_params.number(key) if key in request.args else None for key in ("run", "other"))
    runs = run_details(home.store, details.status, run_id, other_id)
    offset, only = request_params.number("offset"), request_params.choice("only", list(RowState))
    rows = [row for row in runs.table.rows if only in ("", row.state)] if runs else []
    return render_template(
        "scraper.html",
        found=found,
        details=details,
        remedies=remedies,
        advice=remedies and next_step(name, remedies.findings, program_of(home.path)),
        runs=runs,
        rows=rows[offset : offset + _ITEMS_SHOWN],
        paging=(offset, _ITEMS_SHOWN, len(rows)),
        only=only,
        plots=charts.scraper_plots(details.history, details.incidents),
    )


@routes.get("/runs/<id:run_id>/items.<any(csv,json):form>")
def items(run_id: int, form: str) -> Response:
    stored = stored_items(current_home().store, run_id)
    if stored is None:
        abort(404, f"The items of run {run_id} are not stored. Was it pruned?")
    headers = {"Content-Disposition": f'attachment; filename="run-{run_id}.{form}"'}
    if form == "csv":
        return Response(items_csv(stored), 200, headers, "text/csv")
    return Response(items_json(stored), 200, headers, "application/json")


@routes.post("/patches")
def accept_patch() -> ResponseReturnValue:
    home, found = current_home(), _noted()
    try:
        _, offer = offered_patch([found], request.form["patch"])
        if is_outdated(found, offer):
            _seek_again(found)
            return _back_to(found)
        files = patched_files(found, offer)
        checked = [present_status(home, one) for one in apply_patch(home, found, files)]
    except InputError as error:
        flash(str(error), "bad")
        return _back_to(found)
    broken = [status.found.name for status in checked if status and status.broken]
    told = f"The patch was written to {', '.join(f'`{file}`' for file in files)}."
    after = f" Still broken: {', '.join(broken)}." if broken else " The scraper works again."
    flash(told + after, "warn" if broken else "good")
    return _back_to(found)


@routes.post("/right-values")
def accept_values() -> ResponseReturnValue:
    home, found = current_home(), _noted()
    try:
        status = status_to_relearn(home, found)
        if symptoms_key(status) != request.form["symptoms"]:
            raise InputError("Its items have gone wrong in another way since, so nothing was learned. Look again.")
        # Otherwise it would end as recovered, and everyone would be told that the scraper works again.
        if incident_id := status.found.row.incident_id:
            resolve_incidents(home, [incident_id], "", Ending.ACCEPTED)
        relearn(home, status)
    except InputError as error:
        flash(str(error), "bad")
    else:
        flash(f"What {found.name} gives now is the new normal.", "good")
    return _back_to(found)


@routes.post("/forgotten-choices")
def forget_choices() -> ResponseReturnValue:
    found = scraper_named(request.form["scraper"])
    try:
        forget_selectors(current_home(), found)
    except InputError as error:
        flash(str(error), "bad")
    else:
        flash("Your selectors are forgotten, and a patch was looked for without them.", "good")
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


def _seek_again(found: RegisteredScraper) -> None:
    """Look for a patch to the source as it is now, and say what came of it. Only what was shown may be written."""
    bring_up_to_date(current_home(), [found])
    offer = scraper_named(found.name).row.offer
    told = "The source was edited after that patch was made, so nothing was written."
    if offer is None:
        flash(f"{told} The scraper works again as it is.", "good")
    elif offer.findings.diff and not is_outdated(found, offer):
        flash(f"{told} A patch was looked for again, and this one passed. Read it, and apply it.", "warn")
    else:
        flash(f"{told} A patch was looked for again, and no new one passed.", "bad")


def _noted() -> RegisteredScraper:
    found = scraper_named(request.form["scraper"])
    if found.row.incident_id:
        add_note(current_home(), found.row.incident_id, request.form.get("note", "").strip())
    return found


def _back_to(found: RegisteredScraper) -> ResponseReturnValue:
    if incident_id := request.form.get("incident", type=int):
        return redirect(url_for("incidents.show", incident_id=incident_id), 303)
    return redirect(url_for("scrapers.show", name=found.name), 303)
