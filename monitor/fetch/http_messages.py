"""What goes into the fetcher and what comes out."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from analysis.base.errors import InputError
from monitor.base.secrets import expand
from monitor.fetch.addresses import AddressPolicy
from snapshots.tables.pages import Page


@dataclass(frozen=True)
class Rendering:
    """How a browser is to load the page."""

    fragment: str = ""
    wait_for: str | None = None
    login_state: str | None = None


@dataclass(frozen=True)
class Request:
    url: str
    method: str = "GET"
    body: bytes | None = None
    headers: dict[str, str] = field(default_factory=dict)  # For the URL's own origin only, like the cookies.
    cookies: dict[str, str] = field(default_factory=dict)
    proxy: str | None = None
    robots: bool = True
    # The URL that gave the body we hold, and the headers that ask whether it is still current.
    validators: tuple[str, dict[str, str]] | None = None
    reach: AddressPolicy = AddressPolicy.ANY  # Narrower when a page, and not the operator, supplied the URL.
    least_redirects: int = 0  # Followed even when fetch.max_redirects is lower.
    rendering: Rendering | None = None
    # For a part of a page that a browser is loading: the seconds that the page has left. It takes no pause.
    time_left: float | None = None
    # By name, the `name=value` with which the site has replaced a cookie of ours. Each answer updates them in place.
    renewed_cookies: dict[str, str] = field(default_factory=dict)

    @classmethod
    def for_page(cls, page: Page) -> "Request":
        options = page.options
        headers = _header_values(options.headers)
        if options.login and "authorization" not in map(str.lower, headers):
            login = expand(unquote(options.login if ":" in options.login else options.login + ":"))
            headers["Authorization"] = "Basic " + b64encode(as_bytes(login)).decode()
        url, _, fragment = expand(page.url).partition("#")
        return cls(
            url=url,
            rendering=Rendering(fragment, options.wait_for, options.login_state) if options.browser else None,
            method=options.method,
            body=None if options.body is None else as_bytes(expand(options.body)),
            headers=headers,
            cookies=_header_values(options.cookies),
            proxy=expand(options.proxy) if options.proxy else None,
            robots=options.robots,
            reach=AddressPolicy(options.reach) if options.reach else AddressPolicy.ANY,
        )


@dataclass(frozen=True)
class Response:
    """One HTTP response. Header names are in lower case. A redirect's body is never read."""

    url: str
    status: int
    headers: dict[str, str]
    body: bytes | None
    address: str | None  # The one that was connected to; None behind a proxy.
    seconds: float
    conditional: bool = False  # Whether the request carried validators, without which a 304 means nothing.
    moved: bool = False  # Whether a permanent redirect led here.
    header_lines: tuple[tuple[str, str], ...] = ()  # As they came, with their repeats.


def as_bytes(text: str) -> bytes:
    """UTF-8, except that bytes from the environment that are not UTF-8 go out as they came."""
    return text.encode(errors="surrogateescape")


def _header_values(templates: Mapping[str, str]) -> dict[str, str]:
    """Return the headers or cookies with their variables filled in. Raise InputError if one cannot be sent."""
    values = {name: expand(template) for name, template in templates.items()}
    for name, value in values.items():
        if "\r" in value or "\n" in value:
            raise InputError(
                f"The value of {name} has a line break, so it cannot be sent. Take it out of the variable."
            )
    return values
