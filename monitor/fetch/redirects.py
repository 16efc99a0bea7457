"""Builds each hop's request. Redirects are followed here, because requests would forward secrets and read bodies."""

import re
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from urllib.parse import quote, urljoin, urlsplit
from urllib.request import getproxies

import requests
from requests.cookies import RequestsCookieJar, get_cookie_header
from requests.structures import CaseInsensitiveDict

from analysis.base.errors import InputError
from analysis.base.plain_text import one_line
from monitor.base.secrets import expand, without_login
from monitor.base.urls import host_of, origin_of
from monitor.config.settings import FetchSettings
from monitor.fetch.exchange import ACCEPT_ENCODING
from monitor.fetch.fetch_errors import FetchError
from monitor.fetch.http_messages import Request, Response, as_bytes

USER_AGENT = f"domdrift/{version('domdrift')} (monitors page structure)"

_OF_THE_CONNECTION = ("connection", "content-length", "transfer-encoding", "proxy-authorization")
_UNDECODED = re.compile("[\udc80-\udcff]+")


def prepare(hop: Request, settings: FetchSettings, jar: RequestsCookieJar) -> requests.PreparedRequest:
    headers: CaseInsensitiveDict[str] = CaseInsensitiveDict()
    headers["User-Agent"] = settings.user_agent or USER_AGENT
    headers["Accept"] = "text/html,application/xhtml+xml,*/*;q=0.8"
    if hop.body is not None:
        is_json = hop.body.lstrip().startswith((b"{", b"["))
        headers["Content-Type"] = "application/json" if is_json else "application/x-www-form-urlencoded"
    # Header values go out as Latin-1, so this sends the user's text as UTF-8.
    headers.update({name: _as_sent(value) for name, value in hop.headers.items()})
    headers.setdefault("Accept-Encoding", ACCEPT_ENCODING)
    headers.pop("Cookie", None)
    prepared = requests.PreparedRequest()
    try:
        prepared.prepare_method(hop.method)
        prepared.prepare_url(hop.url, None)
        prepared.prepare_headers(headers)
        prepared.prepare_body(hop.body or None, None)
        prepared.prepare_auth(None)  # A login can come with a URL from the environment.
    except (requests.RequestException, ValueError):
        raise FetchError("the URL or one of the headers is not valid", permanent=True) from None
    if hop.validators and hop.method == "GET" and _is_requested_as(hop.validators[0], prepared.url):
        prepared.headers.update(hop.validators[1])
    typed = _typed_cookies(hop)
    cookies = [hop.renewed_cookies.get(name, cookie) for name, cookie in typed.items()]
    cookies += [cookie for name, cookie in _earned_cookies(jar, prepared).items() if name not in typed]
    if cookies:
        prepared.headers["Cookie"] = "; ".join(cookies)
    return prepared


def renew_cookies(hop: Request, prepared: requests.PreparedRequest, jar: RequestsCookieJar) -> None:
    """Note the new values that the site has given to the request's own cookies."""
    typed = _typed_cookies(hop)
    if not typed:
        return
    for name, cookie in _earned_cookies(jar, prepared).items():
        if cookie == typed.get(name):  # It can be a variable's value, which is never to be stored.
            hop.renewed_cookies.pop(name, None)
        elif name in typed:
            hop.renewed_cookies[name] = cookie


def _typed_cookies(hop: Request) -> dict[str, str]:
    headers = [value for name, value in hop.headers.items() if name.lower() == "cookie"]
    return _by_name(_as_sent("; ".join([*headers, *(f"{name}={value}" for name, value in hop.cookies.items())])))


def _earned_cookies(jar: RequestsCookieJar, prepared: requests.PreparedRequest) -> dict[str, str]:
    if not jar:
        return {}
    bare = requests.Request("GET", prepared.url).prepare()  # A jar adds nothing to a request that has cookies.
    return _by_name(get_cookie_header(jar, bare) or "")  # type: ignore[no-untyped-call, unused-ignore]


def _by_name(header: str) -> dict[str, str]:
    """Split a Cookie header: `a=1; b=2` gives `{"a": "a=1", "b": "b=2"}`."""
    cookies = filter(None, (cookie.strip(" ") for cookie in header.split(";")))
    return {cookie.partition("=")[0]: cookie for cookie in cookies}


def prepare_as_made(hop: Request) -> requests.PreparedRequest:
    """Return a scraper's request with its own URL and headers. Those are in Latin-1 already."""
    headers = {name: value for name, value in hop.headers.items() if name.lower() not in _OF_THE_CONNECTION}
    prepared = requests.PreparedRequest()
    try:
        prepared.prepare_method(hop.method)
        prepared.prepare_url(url := without_login(hop.url), None)
        prepared.prepare_headers(headers)
        prepared.prepare_body(hop.body or None, None)
    except (requests.RequestException, ValueError):
        raise FetchError("the URL or one of the headers is not valid", permanent=True) from None
    if url.isascii() and " " not in url:  # requests would spell it anew, which spoils a signature.
        prepared.url = url
    return prepared


def next_hop(first: Request, hop: Request, response: Response, refreshed_to: str | None = None) -> Request:
    try:
        location = refreshed_to or response.headers["location"].encode("latin-1").decode(errors="surrogateescape")
        location = _UNDECODED.sub(lambda match: quote(as_bytes(match[0])), location.strip())
        parts = urlsplit(urljoin(response.url, location))
        url = parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="").geturl()
        scheme = origin_of(url)[0]
    except ValueError:
        raise FetchError("the server redirected to something that is not a URL", permanent=True) from None
    if scheme not in ("http", "https"):
        raise FetchError(f"refused a redirect to the scheme {one_line(scheme, 20)}:", permanent=True)
    at_home = _is_own_origin(first.url, url)
    keeps_method = response.status in (307, 308)
    if keeps_method and hop.body and not at_home:
        raise FetchError(f"refused to send the request's body on to another site, {host_of(url)}", permanent=True)
    return replace(
        hop,
        url=url,
        method=hop.method if keeps_method else "GET",
        body=hop.body if keeps_method else None,
        headers=first.headers if at_home else {},
        cookies=first.cookies if at_home else {},
    )


def proxy_for(hop: Request, settings: FetchSettings) -> str | None:
    proxy = hop.proxy or expand(settings.proxy or "") or _environments_proxy(hop.url)
    if not proxy:
        return None
    proxy = proxy.strip() if "://" in proxy else f"http://{proxy.strip()}"
    with suppress(ValueError):
        scheme, host, _ = origin_of(proxy)
        if host and scheme in ("http", "https"):
            return proxy
    raise InputError("The proxy is not an HTTP proxy's URL. Write it as http://HOST:PORT.")


def _environments_proxy(url: str) -> str | None:
    host = host_of(url)
    if host in ("localhost", "::1") or host.startswith("127."):  # A proxy's loopback is not ours.
        return None
    proxy = requests.utils.select_proxy(url, getproxies())
    if proxy and requests.utils.should_bypass_proxies(url, None):  # Asked last, as it costs the most.
        return None
    return proxy


def _is_own_origin(own: str, other: str) -> bool:
    origin, host = origin_of(own), host_of(own)
    return origin == origin_of(other) or (origin, origin_of(other)) == (("http", host, 80), ("https", host, 443))


def _is_requested_as(url: str, sent: str | None) -> bool:
    try:
        return url == sent or requests.Request("GET", url).prepare().url == sent
    except ValueError:
        return False


def _as_sent(text: str) -> str:
    return as_bytes(text).decode("latin-1")
