"""What a request asks for. A thing that is not there is a 404, and a bad parameter a 400."""

from collections.abc import Collection
from typing import cast

from flask import abort, current_app, request

from analysis.base.errors import InputError
from analysis.base.verdicts import Verdict
from monitor.home import Home
from monitor.pages.lookup import capture_with_id, page_with_id
from monitor.pipeline.push import Push
from monitor.triage.incident_records import incident_with_id
from monitor.web.data.check_queue import CheckQueue
from monitor.web.data.push_analyser import PushAnalyser
from monitor.wrappers.registry import Wrapper, all_wrappers
from snapshots.db.store import Store
from snapshots.queries.page_health import Health
from snapshots.queries.pagination import UNCHECKED, PageFilter
from snapshots.tables import incidents, pages
from snapshots.tables.captures import Capture
from snapshots.tables.incidents import Incident
from snapshots.tables.pages import Page

VERDICTS = (*(verdict.value for verdict in reversed(Verdict)), UNCHECKED)
_INCIDENT_STATES = {"unresolved": incidents.UNRESOLVED, "all": tuple(incidents.State)}


def current_home() -> Home:
    return cast(Home, current_app.extensions["home"])


def current_store() -> Store:
    return current_home().store


def check_queue() -> CheckQueue:
    return cast(CheckQueue, current_app.extensions["check_queue"])


def push_analyser() -> PushAnalyser:
    return cast(PushAnalyser, current_app.extensions["push_analyser"])


def pushed() -> Push:
    most = current_home().settings.fetch.max_body
    if (request.content_length or 0) > most:
        abort(413, f"The body has {request.content_length:,} bytes, and fetch.max_body is {most:,}. Raise that.")
    if request.headers.get("Content-Encoding", "identity").lower() != "identity":
        abort(415, "The body has a Content-Encoding. Push it decompressed.")
    if not (url := request.args.get("url")):
        raise InputError("The capture has no URL. Give it percent-encoded, as ?url=URL.")
    if unknown := request.args.keys() - {"url", "status", "final_url", "parent", "tag"}:
        raise InputError(f"{min(unknown)[:40]!r} is not a parameter. If it is part of the URL, percent-encode that.")
    request.max_content_length = most
    # curl and urllib say this when they are not told a type, and no page is one.
    content_type = None if request.mimetype == "application/x-www-form-urlencoded" else request.content_type
    more = request.args.get("final_url"), request.args.get("parent"), tuple(request.args.getlist("tag"))
    return Push(url, request.get_data(), content_type, number("status", 200), *more)


def page_with(page_id: int) -> Page:
    return page_with_id(current_store(), page_id) or abort(404, f"There is no page {page_id}.")


def capture_with(capture_id: int) -> tuple[Page, Capture]:
    capture = capture_with_id(current_store(), capture_id)
    if capture is None:
        abort(404, f"There is no capture {capture_id}. Was it pruned?")
    return page_with(capture.page_id), capture


def incident_with(incident_id: int) -> Incident:
    return incident_with_id(current_store(), incident_id) or abort(404, f"There is no incident {incident_id}.")


def wrapper_named(name: str) -> Wrapper:
    wrapper = next((known for known in all_wrappers(current_home()) if known.name == name), None)
    return wrapper or abort(404, "There is no such scraper. Was it removed?")


def number(name: str, default: int = 0, most: int = 10**18) -> int:
    if not (text := request.args.get(name)):
        return default
    if not (text.isdecimal() and len(text) < 20 and int(text) <= most):
        raise InputError(f"{name} should be a whole number from 0 to {most:,}.")
    return int(text)


def choice(name: str, choices: Collection[str], default: str = "") -> str:
    if (text := request.args.get(name)) and text not in choices:
        raise InputError(f"{name} should be one of {', '.join(choices)}.")
    return text or default


def page_filter() -> PageFilter:
    text, tag = request.args.get("q", "").strip(), request.args.get("tag", "")
    chosen = choice("state", list(pages.State)), choice("health", list(Health))
    return PageFilter(text[:1000], choice("verdict", VERDICTS), tag, *chosen)


def incident_states() -> tuple[incidents.State, ...]:
    chosen = choice("state", [*_INCIDENT_STATES, *incidents.State], "unresolved")
    return _INCIDENT_STATES.get(chosen) or (incidents.State(chosen),)
