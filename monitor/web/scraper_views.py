"""The scrapers, one of them, and what can be done about its break."""

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from analysis.base.errors import InputError
from monitor.alerts.sender import program_of
from monitor.fixes.cases import failing_case_zip
from monitor.fixes.patch_acceptance import apply_patch, is_outdated, offered_patch, patched_files
from monitor.fixes.pointing import forget_selectors
from monitor.fixes.relearning import relearn, status_to_relearn
from monitor.pipeline.wrapper_work import bring_up_to_date
from monitor.triage.incident_actions import add_note, resolve_incidents
from monitor.web import charts, request_params
from monitor.web.data.remedies import remedies_for
from monitor.web.data.run_details import run_details, stored_items
from monitor.web.data.scraper_overview import matching_wrappers, scraper_details
from monitor.web.request_params import current_home, wrapper_named
from monitor.wrappers.offers import symptoms_key
from monitor.wrappers.registry import Wrapper
from monitor.wrappers.status import present_status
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
    wrapper = wrapper_named(name)
    details, remedies = scraper_details(home, wrapper), remedies_for(home, wrapper)
    run_id, other_id = (request_params.number(key) if key in request.args else None for key in ("run", "other"))
    runs = run_details(home.store, details.status, run_id, other_id)
    offset, only = request_params.number("offset"), request_params.choice("only", list(RowState))
    rows = [row for row in runs.table.rows if only in ("", row.state)] if runs else []
    return render_template(
        "scraper.html",
        wrapper=wrapper,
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
    home, wrapper = current_home(), _noted()
    try:
        _, offer = offered_patch([wrapper], request.form["patch"])
        if is_outdated(current_home(), wrapper, offer):
            _seek_again(wrapper)
            return _back_to(wrapper)
        files = patched_files(home, wrapper, offer)
        checked = [present_status(home, other) for other in apply_patch(home, wrapper, offer)]
    except InputError as error:
        flash(str(error), "bad")
        return _back_to(wrapper)
    broken = [status.wrapper.name for status in checked if status and status.broken]
    told = f"The patch was written to {', '.join(f'`{file.relative_to(wrapper.scraper.source)}`' for file in files)}."
    after = f" Still broken: {', '.join(broken)}." if broken else " The scraper works again."
    flash(told + after, "warn" if broken else "good")
    return _back_to(wrapper)


@routes.post("/right-values")
def accept_values() -> ResponseReturnValue:
    home, wrapper = current_home(), _noted()
    try:
        status = status_to_relearn(home, wrapper)
        if symptoms_key(status) != request.form["symptoms"]:
            raise InputError("Its items have gone wrong in another way since, so nothing was learned. Look again.")
        # Otherwise it would end as recovered, and everyone would be told that the scraper works again.
        if incident_id := status.wrapper.row.incident_id:
            resolve_incidents(home, [incident_id], "", Ending.ACCEPTED)
        relearn(home, status)
    except InputError as error:
        flash(str(error), "bad")
    else:
        flash(f"What {wrapper.name} gives now is the new normal.", "good")
    return _back_to(wrapper)


@routes.post("/forgotten-choices")
def forget_choices() -> ResponseReturnValue:
    wrapper = wrapper_named(request.form["scraper"])
    try:
        forget_selectors(current_home(), wrapper)
    except InputError as error:
        flash(str(error), "bad")
    else:
        flash("Your selectors are forgotten, and a patch was looked for without them.", "good")
    return _back_to(wrapper)


@routes.post("/failing-cases")
def failing_case() -> ResponseReturnValue:
    wrapper = wrapper_named(request.form["scraper"])
    try:
        content = failing_case_zip(current_home(), wrapper)
    except InputError as error:
        flash(str(error), "bad")
        return _back_to(wrapper)
    return Response(content, 200, {"Content-Disposition": 'attachment; filename="failing-case.zip"'}, "application/zip")


def _seek_again(wrapper: Wrapper) -> None:
    """Look for a patch to the source as it is now, and say what came of it. Only what was shown may be written."""
    bring_up_to_date(current_home(), [wrapper])
    offer = wrapper_named(wrapper.name).row.offer
    told = "The source was edited after that patch was made, so nothing was written."
    if offer is None:
        flash(f"{told} The scraper works again as it is.", "good")
    elif offer.findings.diff and not is_outdated(current_home(), wrapper, offer):
        flash(f"{told} A patch was looked for again, and this one passed. Read it, and apply it.", "warn")
    else:
        flash(f"{told} A patch was looked for again, and no new one passed.", "bad")


def _noted() -> Wrapper:
    wrapper = wrapper_named(request.form["scraper"])
    if wrapper.row.incident_id:
        add_note(current_home(), wrapper.row.incident_id, request.form.get("note", "").strip())
    return wrapper


def _back_to(wrapper: Wrapper) -> ResponseReturnValue:
    if incident_id := request.form.get("incident", type=int):
        return redirect(url_for("incidents.show", incident_id=incident_id), 303)
    return redirect(url_for("scrapers.show", name=wrapper.name), 303)
