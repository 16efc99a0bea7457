"""What a request asks for. A thing that is not there is a 404, and a bad parameter a 400."""

from collections.abc import Collection
from typing import cast

from flask import abort, current_app, request

from analysis.base.errors import InputError
from analysis.base.verdicts import Verdict
from monitor.home import Home
from monitor.pages.lookup import capture_with_id, page_with_id
from monitor.services.incident_records import incident_with_id
from monitor.services.manual_checks import Checker
from snapshots.db.store import Store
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


def checker() -> Checker:
    return cast(Checker, current_app.extensions["checker"])


def page_with(page_id: int) -> Page:
    return page_with_id(current_store(), page_id) or abort(404, f"There is no page {page_id}.")


def capture_with(capture_id: int) -> tuple[Page, Capture]:
    capture = capture_with_id(current_store(), capture_id)
    if capture is None:
        abort(404, f"There is no capture {capture_id}. Was it pruned?")
    return page_with(capture.page_id), capture


def incident_with(incident_id: int) -> Incident:
    return incident_with_id(current_store(), incident_id) or abort(404, f"There is no incident {incident_id}.")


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
    return PageFilter(text[:1000], choice("verdict", VERDICTS), tag, choice("state", list(pages.State)))


def incident_states() -> tuple[incidents.State, ...]:
    chosen = choice("state", [*_INCIDENT_STATES, *incidents.State], "unresolved")
    return _INCIDENT_STATES.get(chosen) or (incidents.State(chosen),)
