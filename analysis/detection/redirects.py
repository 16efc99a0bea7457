"""Notices that a page has begun to redirect to another, which may well have the same template."""

import re
from dataclasses import dataclass, replace
from urllib.parse import unquote

from analysis.base.page_input import PageInput

# A redirect that the server calls temporary is for good once it has led to the same page this often.
_LASTING = 3
_ADDRESS = re.compile(r"(?:\w+://)?(?:www\d?\.)?([^/?#]*?)(?::(?:80|443))?(?=[/?#]|$)([^?#;]*)")
_INDEX = re.compile(r"/(?:(?:index|default)\.\w+)?$|\.(?:html?|php|aspx?)$")


@dataclass(frozen=True)
class Landing:
    """Where a page's fetch ends."""

    address: str = ""
    strayed_to: str = ""
    strays: int = 0  # In a row.
    left_template: int | None = None  # The id that its template had before a redirect was told.


def followed(landing: Landing, page_input: PageInput, *, same_title: bool, same_text: bool) -> tuple[Landing, bool]:
    """The next landing, and whether this capture shows that the page now leads to another for good."""
    if not page_input.url or not page_input.asked_url:
        return landing, False
    now, asked = address_of(page_input.url), address_of(page_input.asked_url)
    if now == landing.address:
        return replace(landing, strayed_to="", strays=0), False
    strays = landing.strays + 1 if now == landing.strayed_to else 1
    is_front = "/" not in now and "/" in asked
    is_alias = landing.address != asked and not is_front and _host(now) == _host(landing.address)  # As /latest is.
    has_moved = strays == 1 and same_title and (same_text or (not is_front and _last_step(now) == _last_step(asked)))
    if not landing.address or now == asked or is_alias or has_moved:
        return Landing(now), False
    if page_input.moved or strays >= _LASTING:
        return Landing(now), True
    return replace(landing, strayed_to=now, strays=strays), False


def address_of(url: str) -> str:
    """Without what differs between two spellings of one page: the scheme, `www`, a last slash and the query."""
    found = _ADDRESS.match(unquote(url).lower())
    return found[1] + _INDEX.sub("", found[2]) if found else url


def _host(address: str) -> str:
    return address.partition("/")[0]


def _last_step(address: str) -> str:
    return address.partition("/")[2].rpartition("/")[2]
