"""Tells which of a scraper's requests are of one kind, and which differ only in a value."""

import re
from functools import lru_cache
from urllib.parse import urlsplit

from analysis.base.secrets import HIDDEN
from analysis.items.output import ScraperRequest

_NUMBER = re.compile(r"\d+")
_SITEMAP = (".xml", ".gz", ".txt")
_VALUE_IN_A_PATH = re.compile(rf"\d|{re.escape(HIDDEN)}|\$\{{")


@lru_cache(maxsize=50_000)
def url_shape(url: str) -> str:
    """Return what the URLs of one kind of page share.

    `https://shop.example/tea/assam?id=7` gives `shop.example/tea/*?id`.
    Sitemaps keep their names, as those tell what they list.
    """
    host, segments, names = _parts(url)
    *folders, last = segments
    ending = "".join(re.findall(r"\.[a-z]{2,5}$", last))
    named = _NUMBER.sub("0", last) if last.endswith(_SITEMAP) else "*" * bool(last) + ending
    top = ["*" if _VALUE_IN_A_PATH.search(folder) else folder for folder in folders[:1]]
    return "/".join([host, *top, *"*" * len(folders[1:]), named]) + "?" * bool(names) + "&".join(names)


def are_alike(one: ScraperRequest, other: ScraperRequest) -> bool:
    """Tell whether two requests differ only in values, such as a timestamp, a date or a token."""
    (host, segments, names), (other_host, other_segments, other_names) = _parts(one.url), _parts(other.url)
    if (one.method, host, names, len(segments)) != (other.method, other_host, other_names, len(other_segments)):
        return False
    pairs = zip(segments, other_segments, strict=True)
    return all(pair[0] == pair[1] or all(map(_VALUE_IN_A_PATH.search, pair)) for pair in pairs)


def _parts(url: str) -> tuple[str, list[str], list[str]]:
    """Return the host, the segments of the path, and the names in the query."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "", [url], []
    names = {_NUMBER.sub("0", pair.partition("=")[0]) for pair in parts.query.split("&") if pair}
    return parts.netloc.rpartition("@")[2].lower(), parts.path.strip("/").split("/"), sorted(names)
