"""A capture: its screen, its sanitised view, and its bytes."""

from typing import Any

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from analysis.base.errors import InputError
from analysis.dom.html_parser import decode
from monitor.history.captures import capture_record, readable_sample, shown_sample
from monitor.web.data.capture_preview import capture_view
from monitor.web.picker import Picker, newer_capture
from monitor.web.request_params import capture_with, current_home

routes = Blueprint("captures", __name__)

# The same origin lets the dashboard's script work on it from outside. No script runs inside.
_VIEW_POLICY = (
    "sandbox allow-same-origin; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
)


@routes.get("/captures/<id:capture_id>")
def show(capture_id: int) -> ResponseReturnValue:
    page, capture = capture_with(capture_id)
    if newer := newer_capture(capture, request.args):
        if "element" in request.args:  # Its number means nothing in another capture.
            flash("The scraper has been run on a newer capture since, which is this one. Point again.", "warn")
        kept: dict[str, Any] = {name: request.args.get(name) for name in ("scraper", "line", "text", "selector")}
        return redirect(url_for("captures.show", capture_id=newer.id, **kept))
    return capture_screen(Picker(page, capture, request.args))


@routes.get("/captures/<id:capture_id>/choices")
def choices(capture_id: int) -> str:
    """The part of the screen that a click or a search changes."""
    page, capture = capture_with(capture_id)
    if newer_capture(capture, request.args):
        abort(409, "The scraper has been run on a newer capture since.")  # The script then loads the whole screen.
    return render_template("choices.html", picker=Picker(page, capture, request.args))


@routes.get("/captures/<id:capture_id>/view")
def view(capture_id: int) -> Response:
    markup = capture_view(current_home(), *capture_with(capture_id), styled="plain" not in request.args)
    headers = {
        "Content-Security-Policy": _VIEW_POLICY,
        "X-DNS-Prefetch-Control": "off",
        "Referrer-Policy": "no-referrer",
    }
    return Response(markup.encode(errors="replace"), 200, headers, "text/html")


@routes.get("/captures/<id:capture_id>/body")
def body(capture_id: int) -> ResponseReturnValue:
    """Never as HTML, which would run in our origin."""
    headers = {
        "Content-Disposition": f'attachment; filename="capture-{capture_id}.html.txt"',
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }
    content = readable_sample(current_home(), capture_with(capture_id)[1]).body
    return Response(content, mimetype="application/octet-stream", headers=headers)


def capture_screen(picker: Picker, **told: object) -> str:
    home, capture, content = current_home(), picker.capture, b""
    try:
        content = shown_sample(home, picker.page, capture).body or b"" if capture.body_id else b""
    except InputError as damage:
        told["error"] = str(damage)
    return render_template(
        "capture.html",
        page=picker.page,
        capture=capture_record(home.store, capture),
        picker=picker,
        size=len(content),
        source=decode(content, capture.content_type),
        **told,
    )
