"""The incidents, one of them, and accepting a repair."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from monitor.services import actions, records
from monitor.services.incident_records import describe_incident
from monitor.web import request_params
from monitor.web.request_params import current_home, incident_with, page_with
from monitor.wrappers.registry import subject_of
from snapshots.queries import pagination
from snapshots.tables import captures
from snapshots.tables.incidents import CHANGE, UNRESOLVED, WRAPPER

routes = Blueprint("incidents", __name__)

_SHOWN = 50
_DONE = {
    "acknowledge": "Acknowledged. There will be no reminders.",
    "accept": "Accepted. That capture is the baseline from now on.",
    "false-alarm": "Marked as a false alarm.",
    "resolve": "Resolved.",
}


@routes.get("/incidents")
def listing() -> str:
    offset, page = (
        request_params.number("offset"),
        page_with(number) if (number := request_params.number("page")) else None,
    )
    with current_home().store.read() as db:
        found, total = pagination.incidents_in(
            db, request_params.incident_states(), offset, _SHOWN, page.id if page else None
        )
    return render_template("incidents.html", incidents=found, page=page, paging=(offset, _SHOWN, total))


@routes.get("/incidents/<id:incident_id>")
def show(incident_id: int) -> str:
    home, incident = current_home(), incident_with(incident_id)
    page = page_with(incident.page_id) if incident.page_id else None
    fields = records.field_records(home, page) if page and incident.kind in (CHANGE, WRAPPER) else []
    if incident.kind == WRAPPER:
        fields = [
            one for one in fields if f"{subject_of(one['wrapper'], one['field'])}.".startswith(f"{incident.subject}.")
        ]
    with home.store.read() as db:
        capture = captures.with_id(db, incident.capture_id or 0)
    return render_template(
        "incident.html",
        incident=incident,
        page=page,
        capture=capture and records.capture_record(home, capture),
        fields=fields,
        is_unresolved=incident.state in UNRESOLVED,
        facts=describe_incident(home, incident_id),
        actions=actions.actions_for(home, incident),
    )


@routes.post("/incidents/<id:incident_id>/<any(acknowledge,accept,'false-alarm',resolve):action>")
def act(incident_id: int, action: str) -> ResponseReturnValue:
    actions.act_on(current_home(), incident_with(incident_id), action, request.form.get("note", "").strip())
    flash(_DONE[action])
    return redirect(url_for("incidents.show", incident_id=incident_id), 303)


@routes.post("/pages/<id:page_id>/repairs")
def accept_repair(page_id: int) -> ResponseReturnValue:
    form, page = request.form, page_with(page_id)
    found, accepted = actions.accept_repair(current_home(), page, form["wrapper"], form["field"], form.get("selector"))
    if accepted.selectors:
        flash(f"The repair was written to `{found.file}`.")
    else:
        flash(f"The present values of {form['field']} are the new normal.")
    if incident_id := request_params.number("incident"):
        return redirect(url_for("incidents.show", incident_id=incident_id), 303)
    return redirect(url_for("pages.show", page_id=page_id), 303)
