"""The JSON API. openapi.yaml describes it, and a test holds the two together."""

import threading
from dataclasses import asdict
from functools import cache
from importlib.resources import files
from typing import Any

import yaml
from flask import Blueprint, request, url_for
from flask.typing import ResponseReturnValue

from analysis.base.errors import InputError
from analysis.base.times import period
from monitor.fixes.repair_acceptance import accept_on_page
from monitor.health.liveness import liveness_of
from monitor.history.captures import capture_record, shown_sample
from monitor.history.page_history import page_series
from monitor.pages import watchlist
from monitor.pipeline.push import store_push
from monitor.reporting.report_builder import saved_reports
from monitor.search.page_search import search
from monitor.triage.incident_actions import act_on, actions_for, add_note
from monitor.triage.incident_records import (
    describe_incident,
    incident_record,
    some_incidents,
)
from monitor.web import capture_views, change_views, overview_views, page_forms, request_params
from monitor.web.data.field_records import field_records
from monitor.web.data.page_records import Record, page_record, page_records
from monitor.web.data.previews import ENGINES, try_selector
from monitor.web.request_params import capture_with, current_home, current_store, incident_with, page_with
from monitor.wrappers.wrapper_list import wrapper_list
from reports.diffs.comparison_text import as_record
from snapshots.tables.pages import Page

# Fewer than the server has threads, so that other requests are still answered.
_waiting = threading.Semaphore(48)

routes = Blueprint("api", __name__, url_prefix="/api/v1")
routes.add_url_rule("/captures/<id:capture_id>/body", view_func=capture_views.body)
routes.add_url_rule("/reports/<name>.pdf", view_func=overview_views.report)


@routes.get("/openapi.json")
def openapi() -> Record:
    return _document() | {"servers": [{"url": f"{request.script_root}/api/v1"}]}


@routes.get("/status")
def status() -> Record:
    return asdict(liveness_of(current_home()))


@routes.get("/wrappers")
def list_wrappers() -> Record:
    return {"wrappers": [vars(entry) for entry in wrapper_list(current_home())]}


@routes.get("/pages")
def list_pages() -> Record:
    found, total = page_records(current_store(), request_params.page_filter(), *_range())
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


@routes.post("/pages/<id:page_id>/<any(pause,resume,remove):action>")
def set_state(page_id: int, action: str) -> Record:
    return _page(watchlist.set_state(current_home(), page_with(page_id), page_forms.STATE_AFTER[action]))


@routes.post("/pages/<id:page_id>/check")
def check_page(page_id: int) -> ResponseReturnValue:
    queued = request_params.check_queue().add(page_with(page_id))
    if "respond-async" in request.headers.get("Prefer", "") or not _waiting.acquire(blocking=False):
        return {"page_id": page_id, "asked_at": queued.asked_at}, 202
    try:
        return show_capture(queued.result.result().capture_id or 0)
    finally:
        _waiting.release()


@routes.get("/pages/<id:page_id>/series")
def series(page_id: int) -> Record:
    (offset, limit), bounds = _range(), period(request.args.get("since"), request.args.get("until"))
    rows = page_series(current_home(), page_with(page_id), *bounds)
    return {"series": rows[offset : offset + limit], "total": len(rows)}


@routes.get("/pages/<id:page_id>/fields")
def fields(page_id: int) -> Record:
    return {"fields": field_records(current_home(), page_with(page_id))}


@routes.post("/pages/<id:page_id>/repairs")
def accept_repair(page_id: int) -> Record:
    wrapper, field, selector = (_text(name) for name in ("wrapper", "field", "selector"))
    if not isinstance(nested := _given().get("nested"), dict | None):
        raise InputError("nested should be an object, as the field's offer has it.")
    accept_on_page(current_home(), page_with(page_id), wrapper, field, selector or None, nested)
    return fields(page_id)


@routes.post("/captures")
def push_capture() -> ResponseReturnValue:
    page, capture_id = store_push(current_home(), request_params.pushed())
    request_params.push_analyser().analyse(wait="respond-async" not in request.headers.get("Prefer", ""))
    # Whoever can only push learns nothing of the page.
    return {"id": capture_id, "page_id": page.id}, 201, {"Location": url_for("api.show_capture", capture_id=capture_id)}


@routes.get("/captures/<id:capture_id>")
def show_capture(capture_id: int) -> Record:
    return capture_record(current_store(), capture_with(capture_id)[1])


@routes.get("/captures/<id:capture_id>/matches")
def matches(capture_id: int) -> Record:
    selector, engine = request.args.get("selector", ""), request_params.choice("engine", ENGINES, "parsel")
    home = current_home()
    return asdict(try_selector(home.limits, shown_sample(home, *capture_with(capture_id)), selector, engine))


@routes.get("/captures/<id:capture_id>/change/<id:old_id>")
def change(capture_id: int, old_id: int) -> Record:
    page, new = capture_with(capture_id)
    return as_record(change_views.diff_of(page, capture_with(old_id)[1], new).comparison, with_edits=True)


@routes.get("/incidents")
def list_incidents() -> Record:
    found, total = some_incidents(
        current_store(), request_params.incident_states(), *_range(), request_params.number("page") or None
    )
    return {"incidents": [incident_record(one) | {"page_id": one.page_id} for one in found], "total": total}


@routes.get("/incidents/<id:incident_id>")
def show_incident(incident_id: int) -> Record:
    home, incident = current_home(), incident_with(incident_id)
    more = {"page_id": incident.page_id, "actions": actions_for(home.store, incident)}
    return describe_incident(home, incident_id) | more


@routes.post("/incidents/<id:incident_id>/<any(acknowledge,accept,'false-alarm',resolve,note):action>")
def act(incident_id: int, action: str) -> Record:
    home, incident, note = current_home(), incident_with(incident_id), _text("note")
    add_note(home, incident_id, note) if action == "note" else act_on(home, incident, action, note)
    return show_incident(incident_id)


@routes.get("/search")
def find() -> Record:
    offset, limit = _range()
    hits = search(current_home(), request.args.get("q", ""), offset + limit)[offset:]
    return {"hits": [{"page_id": h.page.id, "name": h.page.name, "score": h.score, "snippet": h.snippet} for h in hits]}


@routes.get("/reports")
def reports() -> Record:
    found = saved_reports(current_home().path)
    return {"reports": [{"name": name, "bytes": file.stat().st_size} for name, file in found.items()]}


@cache
def _document() -> Record:
    return dict(yaml.safe_load(files("monitor.web").joinpath("openapi.yaml").read_bytes()))


def _page(page: Page) -> Record:
    return page_forms.editable_values(page) | page_record(current_store(), page)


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
