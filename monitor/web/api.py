"""The JSON API. openapi.yaml describes it, and a test holds the two together."""

from dataclasses import asdict
from functools import cache
from importlib.resources import files
from typing import Any

import yaml
from flask import Blueprint, request, url_for
from flask.typing import ResponseReturnValue

from analysis.base.errors import InputError
from analysis.base.times import parse_time
from monitor.health.liveness import standing_of
from monitor.search.page_search import search
from monitor.services import actions, records
from monitor.services.incident_records import describe_incident, incident_record
from monitor.services.page_history import page_series
from monitor.services.records import Record
from monitor.web import capture_views, page_forms, page_views, request_params
from monitor.web.request_params import capture_with, current_home, incident_with, page_with
from reports.diffs.comparison_text import as_record
from snapshots.queries import pagination
from snapshots.tables.pages import Page

routes = Blueprint("api", __name__, url_prefix="/api/v1")
routes.add_url_rule("/captures/<id:capture_id>/body", view_func=capture_views.body)
routes.add_url_rule("/reports/<name>.pdf", view_func=page_views.report)


@routes.get("/openapi.json")
def openapi() -> Record:
    return _document() | {"servers": [{"url": f"{request.script_root}/api/v1"}]}


@routes.get("/status")
def status() -> Record:
    return asdict(standing_of(current_home()))


@routes.get("/pages")
def list_pages() -> Record:
    found, total = records.listed_pages(current_home(), request_params.page_filter(), *_range())
    return {"pages": found, "total": total}


@routes.post("/pages")
def add_page() -> ResponseReturnValue:
    page, is_new = page_forms.add_over_web(current_home(), _given())
    return _page(page), 201 if is_new else 200, {"Location": url_for("api.show_page", page_id=page.id)}


@routes.get("/pages/<id:page_id>")
def show_page(page_id: int) -> Record:
    return _page(page_with(page_id))


@routes.patch("/pages/<id:page_id>")
def edit_page(page_id: int) -> Record:
    return _page(page_forms.edit_over_web(current_home(), page_with(page_id), _given()))


@routes.post("/pages/<id:page_id>/<any(pause,resume):action>")
def set_state(page_id: int, action: str) -> Record:
    return _page(page_forms.set_state(current_home(), page_with(page_id), action))


@routes.post("/pages/<id:page_id>/check")
def check_page(page_id: int) -> Record:
    return show_capture(request_params.checker().check(page_with(page_id)).capture_id)


@routes.get("/pages/<id:page_id>/series")
def series(page_id: int) -> Record:
    since, until, (offset, limit) = request.args.get("since"), request.args.get("until"), _range()
    bounds = parse_time(since) if since else None, parse_time(until, end_of_day=True) if until else None
    rows = page_series(current_home(), page_with(page_id), *bounds)
    return {"series": rows[offset : offset + limit], "total": len(rows)}


@routes.get("/pages/<id:page_id>/fields")
def fields(page_id: int) -> Record:
    return {"fields": records.field_records(current_home(), page_with(page_id))}


@routes.post("/pages/<id:page_id>/repairs")
def accept_repair(page_id: int) -> Record:
    wrapper, field, selector = (_text(name) for name in ("wrapper", "field", "selector"))
    actions.accept_repair(current_home(), page_with(page_id), wrapper, field, selector or None)
    return fields(page_id)


@routes.get("/captures/<id:capture_id>")
def show_capture(capture_id: int) -> Record:
    return records.capture_record(current_home(), capture_with(capture_id)[1])


@routes.get("/captures/<id:capture_id>/matches")
def matches(capture_id: int) -> Record:
    selector, engine = request.args.get("selector", ""), request_params.choice("engine", records.ENGINES, "parsel")
    return asdict(records.tried(current_home(), capture_with(capture_id)[1], selector, engine))


@routes.get("/captures/<id:capture_id>/change/<id:old_id>")
def change(capture_id: int, old_id: int) -> Record:
    page, new = capture_with(capture_id)
    return as_record(records.compared(current_home(), page, capture_with(old_id)[1], new)[0], with_edits=True)


@routes.get("/incidents")
def list_incidents() -> Record:
    with current_home().store.read() as db:
        found, total = pagination.incidents_in(
            db, request_params.incident_states(), *_range(), request_params.number("page") or None
        )
    return {"incidents": [incident_record(one) | {"page_id": one.page_id} for one in found], "total": total}


@routes.get("/incidents/<id:incident_id>")
def show_incident(incident_id: int) -> Record:
    home, incident = current_home(), incident_with(incident_id)
    more = {"page_id": incident.page_id, "actions": actions.actions_for(home, incident)}
    return describe_incident(home, incident_id) | more


@routes.post("/incidents/<id:incident_id>/<any(acknowledge,accept,'false-alarm',resolve):action>")
def act(incident_id: int, action: str) -> Record:
    actions.act_on(current_home(), incident_with(incident_id), action, _text("note"))
    return show_incident(incident_id)


@routes.get("/search")
def find() -> Record:
    hits = search(current_home(), request.args.get("q", ""), _range()[1])
    return {"hits": [{"page_id": h.page.id, "name": h.page.name, "score": h.score, "snippet": h.snippet} for h in hits]}


@routes.get("/reports")
def reports() -> Record:
    found = records.report_files(current_home())
    return {"reports": [{"name": name, "bytes": file.stat().st_size} for name, file in found.items()]}


@cache
def _document() -> Record:
    return dict(yaml.safe_load(files("monitor.web").joinpath("openapi.yaml").read_bytes()))


def _page(page: Page) -> Record:
    return page_forms.editable_values(page) | records.page_record(current_home(), page)


def _range() -> tuple[int, int]:
    return request_params.number("offset"), request_params.number("limit", 100, most=1000)


def _given() -> dict[str, Any]:
    try:
        given = request.get_json(force=True, silent=True) if request.get_data() else {}
    except RecursionError:
        given = None
    if not isinstance(given, dict):
        raise InputError("The request's body should be a JSON object.")
    return given


def _text(name: str) -> str:
    if not isinstance(value := _given().get(name) or "", str):
        raise InputError(f"{name} should be text.")
    return value
