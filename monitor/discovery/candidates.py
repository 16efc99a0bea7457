"""URLs that someone else supplied: which may be followed, and the page that each would become."""

import re
from dataclasses import dataclass, replace
from urllib.parse import quote, unquote, urlsplit

from analysis.base.errors import InputError
from monitor.base.page_privacy import without_credentials
from monitor.base.secrets import conceal
from monitor.base.urls import host_of, origin_of, split_url
from monitor.fetch.addresses import AddressPolicy
from monitor.pages.watchlist import draft_page
from snapshots.tables.pages import Page

_TRACKING = re.compile(r"(utm_\w+|fbclid|gclid|msclkid|phpsessid|jsessionid)=", re.IGNORECASE)
# Braces are not among these, so that nothing in a link can be read as ${VARIABLE}.
_KEPT_AS_WRITTEN = "%/:?=&;,@+$!*'()[]~"
_SHARED_WITHIN_ORIGIN = ("headers", "cookies", "login", "proxy", "browser", "wait_for", "login_state")


@dataclass(frozen=True)
class CandidateUrl:
    url: str
    reach: AddressPolicy
    why: str = ""
    depth: int = 0
    # Whether only the page's own origin led here. No other site may choose where its cookies are sent.
    trusted: bool = False
    # Whether the user let the crawl use the page's credentials. Some sites act on a plain GET.
    with_credentials: bool = False

    def is_within(self, seed: Page) -> bool:
        """Tell whether this URL, and every page that led to it, is on the seed's origin."""
        return self.trusted and origin_of(self.url) == origin_of(seed.url)

    def draft(self, seed: Page) -> Page:
        """Return the page that this URL would become, with those of the seed's options that it may share."""
        page = draft_page(self.url)
        options = seed.options if self.with_credentials else without_credentials(seed.options)
        shared = {name: getattr(options, name) for name in _SHARED_WITHIN_ORIGIN if self.is_within(seed)}
        return replace(page, options=replace(page.options, reach=self.reach.value, **shared))


@dataclass(frozen=True)
class Find:
    """What one strategy says of one page."""

    candidate: CandidateUrl
    title: str = ""
    page: Page | None = None  # Where it came from our own index.


def plain_url(link: str, seed: Page) -> str | None:
    """Without a login, a fragment or tracking. None unless it is HTTP, and free of the page's secrets."""
    if not link.lower().startswith(("http://", "https://")):
        return None
    if conceal(decoded := unquote(link), f"{seed.url} {seed.options}") != decoded:
        return None
    try:
        parts = urlsplit(split_url(link)[0])
        query = "&".join(pair for pair in parts.query.split("&") if not _TRACKING.match(pair))
        return split_url(quote(parts._replace(query=query).geturl(), _KEPT_AS_WRITTEN))[0]
    except InputError:
        return None


def key_of(url: str) -> str:
    """Equal for the usual spellings of one page."""
    parts = urlsplit(url)
    return unquote(f"{parts.netloc.removeprefix('www.')}{parts.path.rstrip('/')}?{parts.query}")


def site_of(url: str) -> str:
    return host_of(url).removeprefix("www.")


def same_domain(url: str, other: str) -> bool:
    """A host and those under it."""
    a, b = f".{site_of(url)}", f".{site_of(other)}"
    return a.endswith(b) or b.endswith(a)
