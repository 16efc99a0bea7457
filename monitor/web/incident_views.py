"""The incidents, one of them, and accepting a repair."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from analysis.base.errors import InputError
from monitor.alerts.sender import program_of
from monitor.fixes.patch_acceptance import PATCHED
from monitor.fixes.repair_acceptance import accept_on_page
from monitor.history.captures import capture_record
from monitor.pages.lookup import capture_with_id
from monitor.triage.incident_actions import act_on, actions_for, add_note
from monitor.triage.incident_records import describe_incident, some_incidents
from monitor.web import page_views, request_params
from monitor.web.data.field_records import field_records
from monitor.web.data.remedies import remedies_of_incident
from monitor.web.request_params import current_home, current_store, incident_with, page_with
from reports.messages.alert_text import next_step
from reports.messages.offer_text import effect_lines
from snapshots.tables.incidents import CHANGE, UNRESOLVED, WRAPPER

routes = Blueprint("incidents", __name__)

_SHOWN = 50
_DONE = {
    "acknowledge": "Acknowledged. There will be no reminders.",
    "accept": "Accepted. That capture is the baseline from now on.",
    "false-alarm": "Marked as a false alarm.",
    "resolve": "Resolved.",
    "note": "The note was added.",
}


@routes.get("/incidents")
def listing() -> str:
    offset, page = (
        request_params.number("offset"),
        page_with(number) if (number := request_params.number("page")) else None,
    )
    listed, total = some_incidents(
        current_store(), request_params.incident_states(), offset, _SHOWN, page.id if page else None
    )
    return render_template("incidents.html", incidents=listed, page=page, paging=(offset, _SHOWN, total))


@routes.get("/incidents/<id:incident_id>")
def show(incident_id: int, error: str | None = None) -> str:
    home, incident = current_home(), incident_with(incident_id)
    page = page_with(incident.page_id) if incident.page_id else None
    fields = field_records(home, page) if page and incident.kind in (CHANGE, WRAPPER) else []
    remedies = remedies_of_incident(home, incident)
    findings, advice = remedies.findings if remedies else incident.evidence.findings, None
    if findings and incident.state in UNRESOLVED:
        advice = next_step(incident.subject, findings, program_of(home.path))
    if incident.kind == WRAPPER:
        fields = [field for field in fields if field["wrapper"] == incident.subject]
    capture = capture_with_id(home.store, incident.capture_id)
    return render_template(
        "incident.html",
        incident=incident,
        page=page,
        capture=capture and capture_record(home.store, capture),
        fields=fields,
        findings=findings,
        advice=advice,
        is_unresolved=incident.state in UNRESOLVED,
        facts=describe_incident(home, incident_id),
        actions=actions_for(home.store, incident),
        remedies=remedies,
        written=[step for step in incident.history if step.action == PATCHED],
        error=error,
        note=request.form.get("note", "") if error else "",
    )


@routes.post("/incidents/<id:incident_id>/<any(acknowledge,accept,'false-alarm',resolve,note):action>")
def act(incident_id: int, action: str) -> ResponseReturnValue:
    home, incident, note = current_home(), incident_with(incident_id), request.form.get("note", "").strip()
    try:
        if action == "note" and not note:
            raise InputError("The note is empty. Write it first.")
        add_note(home, incident_id, note) if action == "note" else act_on(home, incident, action, note)
    except InputError as error:
        return show(incident_id, str(error)), 400
    flash(_DONE[action], "good")
    return redirect(url_for("incidents.show", incident_id=incident_id), 303)


@routes.post("/pages/<id:page_id>/repairs")
def accept_repair(page_id: int) -> ResponseReturnValue:
    form, page = request.form, page_with(page_id)
    selector = form.get("selector")
    nested = dict(zip(form.getlist("nested_field"), form.getlist("nested_selector"), strict=False)) or None
    if incident_id := request_params.number("incident"):
        add_note(current_home(), incident_id, form.get("note", "").strip())
    try:
        accepted = accept_on_page(
            current_home(),
            page,
            form["wrapper"],
            form["field"],
            selector,
            nested,
            values_only=not selector,
            problem=form.get("problem"),
        )
    except InputError as error:
        flash(str(error), "bad")
        return show(incident_id) if incident_id else page_views.show(page_id), 400
    if offer := accepted.offers.get(form["field"]):
        told = ". ".join([f"The repair was written to `{accepted.status.wrapper.project.file}`", *effect_lines(offer)])
        flash(f"{told}.", "warn" if offer.breaks or offer.leaves_broken else "good")
    else:
        flash(f"The present values of {form['field']} are the new normal.", "good")
    if incident_id:
        return redirect(url_for("incidents.show", incident_id=incident_id), 303)
    return redirect(url_for("pages.show", page_id=page_id), 303)
