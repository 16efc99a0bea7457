"""Puts the Flask application together, and turns failures into answers."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from flask import Flask, abort, render_template, request
from flask.json.provider import DefaultJSONProvider
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException
from werkzeug.routing import IntegerConverter
from werkzeug.sansio.response import Response

from analysis.base.errors import DomdriftError, InputError
from analysis.base.times import format_time
from monitor.alerts.dashboard_links import home_tag
from monitor.base.clock import StoppingError
from monitor.base.secrets import hidden_record
from monitor.home import Home
from monitor.web import (
    api,
    capture_views,
    change_views,
    incident_views,
    overview_views,
    page_views,
    picker_views,
    scraper_views,
    status_views,
    template_filters,
)
from monitor.web.auth import Access
from monitor.web.data.check_queue import CheckQueue
from monitor.web.data.push_analyser import PushAnalyser
from monitor.web.tokens import push_token_of, token_of
from monitor.workers.process_pool import LimitError

if TYPE_CHECKING:
    from _typeshed.wsgi import StartResponse, WSGIApplication, WSGIEnvironment

# Of any but a push.
LARGEST_REQUEST = 200_000


class _Id(IntegerConverter):
    regex = "[0-9]{1,18}"  # What a database's integer holds.


class _Json(DefaultJSONProvider):
    def dumps(self, obj: Any, **kwargs: Any) -> str:
        return json.dumps(obj, default=format_time, **kwargs)

    def response(self, *args: Any, **kwargs: Any) -> Response:
        """Make every JSON answer. Secrets are hidden here and not in `dumps`, which also writes the session."""
        return super().response(*map(hidden_record, args), **hidden_record(kwargs))


def create_app(home: Home) -> Flask:
    app, settings = Flask(__name__), home.settings.web
    app.extensions.update(home=home, check_queue=CheckQueue(home), push_analyser=PushAnalyser(home))
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST
    app.json = _Json(app)
    app.url_map.converters["id"] = _Id
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.finalize = template_filters.without_secrets
    app.jinja_env.filters.update(template_filters.FILTERS)
    app.jinja_env.globals.update(template_filters.GLOBALS)
    Access(home, token_of(home), push_token_of(home)).guard(app)
    app.before_request(home.reload_settings)
    app.before_request(lambda: _refuse_other_homes_link(home))
    screens = overview_views, page_views, capture_views, change_views, picker_views, incident_views, scraper_views
    for module in (*screens, status_views, api):
        app.register_blueprint(module.routes)
    for failure in (HTTPException, DomdriftError, StoppingError):
        app.register_error_handler(failure, _explain)
    app.wsgi_app = _under(unquote(urlsplit(settings.url or "").path), app.wsgi_app)  # type: ignore[method-assign, assignment]
    return app


def _refuse_other_homes_link(home: Home) -> None:
    if request.blueprint == "incidents" and request.args.get("home", tag := home_tag(home)) != tag:
        abort(404, "This link is for another home's dashboard. Give each home on this machine its own web.port.")


def _under(prefix: str, inner: "WSGIApplication") -> "WSGIApplication":
    """Some proxies strip the prefix and some pass it on, so both are taken."""

    def answer(environ: "WSGIEnvironment", start: "StartResponse") -> Iterable[bytes]:
        path = environ.get("PATH_INFO", "")
        if f"{path}/".startswith(f"{prefix}/"):
            path = path.removeprefix(prefix) or "/"
        return inner(environ | {"SCRIPT_NAME": prefix, "PATH_INFO": path}, start)

    return answer


def _explain(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        status, message = error.code or 500, error.description or error.name
        headers = [header for header in error.get_headers() if header[0] != "Content-Type"]
    else:
        status = 400 if isinstance(error, InputError) else 422 if isinstance(error, LimitError) else 503
        message, headers = str(error) or "domdrift is stopping.", []
    if request.path.startswith(("/api/", "/metrics")):
        return {"error": message}, status, headers
    if status == 401:
        return render_template("sign_in.html", onward=template_filters.here()), status, headers
    return render_template("error.html", status=status, message=message), status, headers
