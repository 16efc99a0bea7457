"""Who may read and who may write, and the headers that keep other sites out."""

import hmac
import secrets
from ipaddress import ip_address
from urllib.parse import parse_qsl, quote, unquote_plus, urlencode, urlsplit

from flask import Flask, abort, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from monitor.base.urls import host_of
from monitor.home import Home
from monitor.web.data.sign_outs import SESSION_LIFETIME, is_signed_out, sign_out
from monitor.web.template_filters import here
from monitor.web.tokens import PUSH_TOKEN_FILE, is_loopback

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_READING = ("GET", "HEAD", "OPTIONS")
_WITHOUT_STORE = ("monitoring.healthz", "static")
_OPEN_TO_ALL = (*_WITHOUT_STORE, "sign_in")
_PUSHING = "api.push_capture"
_METRICS = "monitoring.metrics"
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")


class Access:
    def __init__(self, home: Home, token: str, push_token: str) -> None:
        self._home, settings = home, home.settings.web
        self._url, self._token, self._push_token = urlsplit(settings.url or ""), token, push_token
        self._names = {"localhost", settings.host.lower(), host_of(settings.url or "") or "localhost"}
        # A proxy reaches us on loopback, whoever is behind it.
        self._is_local = is_loopback(settings.host.lower()) and not settings.url

    def guard(self, app: Flask) -> None:
        app.secret_key = self._derived("session")
        app.config.update(
            # Cookies ignore the port, and one machine may serve several homes.
            SESSION_COOKIE_NAME=f"domdrift-{self._derived('cookie')[:8]}",
            SESSION_COOKIE_PATH=self._url.path or "/",
            SESSION_COOKIE_SAMESITE="Lax",
            SESSION_COOKIE_SECURE=self._url.scheme == "https",
            SESSION_REFRESH_EACH_REQUEST=False,
            PERMANENT_SESSION_LIFETIME=SESSION_LIFETIME,
        )
        app.before_request(self._admit)
        app.after_request(_with_headers)
        app.add_url_rule("/sign-in", "sign_in", self._sign_in, methods=["GET", "POST"])
        app.add_url_rule("/sign-out", "sign_out", self._sign_out, methods=["POST"])

    def _admit(self) -> ResponseReturnValue | None:
        if not self._is_our_host():
            abort(400, "This host name is not the dashboard's. Put the address that you use in web.url.")
        headers = request.headers
        if headers.get("Sec-Fetch-Site") == "cross-site" and headers.get("Sec-Fetch-Dest") != "document":
            abort(403, "Other sites may link to the dashboard, but not load it.")
        if request.endpoint not in _WITHOUT_STORE and "csrf" in session and is_signed_out(self._home, session["csrf"]):
            session.clear()
        g.csrf = session.get("csrf")
        if request.endpoint in _OPEN_TO_ALL or self._has_token():
            return None
        if (given := request.authorization) and given.type == "bearer" and _same(given.token or "", self._push_token):
            if request.endpoint != _PUSHING:
                abort(403, "The push token can only push captures, with POST /api/v1/captures.")
        elif self._asks_for_metrics_on_loopback():
            return None
        elif not g.csrf:
            if unsent := self._unsent_form():
                screen = render_template("sign_in.html", onward=quote(request.path), unsent=unsent)
                return screen, 401, {"WWW-Authenticate": 'Bearer realm="domdrift"'}
            _remember_wanted_screen()
            raise _unauthorized()
        elif request.method not in _READING and not _same(request.form.get("csrf", ""), g.csrf):
            if unsent := self._unsent_form():
                return _offer_to_resend(quote(request.path), unsent), 403
            abort(403, "The form is out of date, or came from another site. Load it again.")
        return None

    def _unsent_form(self) -> str:
        """Return what a form of ours has posted under a sign-in that has ended, so that its input is not lost."""
        is_a_screens = request.endpoint not in (None, "sign_out") and request.blueprint != "api"
        if is_a_screens and "csrf" in request.form and self._is_from_our_screen():
            return urlencode(list(request.form.items(multi=True)))
        return ""

    def _is_from_our_screen(self) -> bool:
        """Tell whether no other site has posted the form. A browser always names the origin of one that does."""
        if request.origin is None:
            return True
        return request.origin.partition("://")[2] in (request.host, self._url.netloc or request.host)

    def _asks_for_metrics_on_loopback(self) -> bool:
        is_proxied = any(name in request.headers for name in _PROXY_HEADERS)
        return request.endpoint == _METRICS and self._is_local and not is_proxied

    def _is_our_host(self) -> bool:
        """Another site can point a name of its own at us, but cannot make an address its origin."""
        try:
            host = host_of(f"//{request.headers.get('Host', '')}")
            return host in self._names or bool(ip_address(host))
        except ValueError:
            return False

    def _has_token(self) -> bool:
        if (given := request.authorization) is None:
            return False
        # Feed readers know only Basic. Browsers repeat that unasked, so it cannot write.
        if given.type == "basic" and request.method in _READING:
            return _same(given.password or "", self._token)
        return given.type == "bearer" and _same(given.token or "", self._token)

    def _sign_in(self) -> ResponseReturnValue:
        given = request.values.get("token")
        onward = request.values.get("next") or session.get("wanted_screen", "")
        unsent = request.form.get("unsent", "") if self._is_from_our_screen() else ""
        if given and "/sign-in?token=" in given:  # The whole link was pasted.
            given = unquote_plus(given.partition("token=")[2])
        if given is None or not _same(given.strip(), self._token):
            screen = render_template("sign_in.html", onward=onward, unsent=unsent, wrong=given is not None)
            return screen, 401 if given else 200
        session.pop("wanted_screen", None)
        session.permanent = True
        g.csrf = session.setdefault("csrf", secrets.token_urlsafe(24))
        is_ours = onward.startswith("/") and not onward.startswith("//") and "\\" not in onward and onward.isprintable()
        if unsent and is_ours:
            return _offer_to_resend(onward, unsent)
        return redirect(request.script_root + (onward if is_ours else "/"), 303)

    def _sign_out(self) -> Response:
        if "csrf" in session:
            sign_out(self._home, session["csrf"])
        session.clear()
        return redirect(url_for("overview.show"), 303)

    def _derived(self, purpose: str) -> str:
        return hmac.new(self._token.encode(errors="replace"), purpose.encode(), "sha256").hexdigest()


def _remember_wanted_screen() -> None:
    """Note where a browser was going, so that the sign-in link leads on to it, also from another tab."""
    # A browser asks for icons and data too, but names HTML only when it opens a screen.
    if request.method == "GET" and request.endpoint and "text/html" in request.headers.get("Accept", ""):
        session["wanted_screen"] = here()


def _offer_to_resend(path: str, unsent: str) -> str:
    fields = [(name, value) for name, value in parse_qsl(unsent, keep_blank_values=True) if name != "csrf"]
    return render_template("resend.html", action=request.script_root + path, fields=fields)


def _unauthorized() -> Unauthorized:
    scheme = "basic" if request.endpoint == "monitoring.feed" else "bearer"
    told = "This needs the token, as `Authorization: Bearer TOKEN`. `domdrift serve --link` shows it."
    if request.endpoint == _PUSHING:
        told = f"This needs the token in the home's {PUSH_TOKEN_FILE} file, as `Authorization: Bearer TOKEN`."
    return Unauthorized(told, www_authenticate=WWWAuthenticate(scheme, {"realm": "domdrift"}))


def _same(given: str, known: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), known.encode(errors="replace"))


def _with_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response
