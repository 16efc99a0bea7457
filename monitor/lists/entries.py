"""What every reader of a list yields, and the names that people give to its columns."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from analysis.base.errors import nearest_hint
from analysis.base.plain_text import one_line
from snapshots.tables.pages import DEFAULT_OPTIONS

# Of a list once it is unpacked. Twice what the sitemap protocol allows.
MAX_BYTES = 100_000_000
MAX_PAGES = 500_000

_OURS_TO_SET = ("listed_in", "paused_by_list", "pushed_from", "scraped")
OPTION_FIELDS = tuple(name for name in DEFAULT_OPTIONS if name not in _OURS_TO_SET)
FIELDS = ("url", "name", "site", "tags", "rank", "state", *OPTION_FIELDS)
TITLE = "title"  # A name to begin with, which need not be unique.

_URL_WORDS = {"url", "urls", "uri", "link", "links", "href", "loc", "address", "adresse", "location", "hyperlink"}
_WEAK_URL_WORDS = {"page", "pages", "website", "websites", "webpage", "site", "sites", "domain", "domains", "host"}
_SYNONYMS = {
    **{name: name for name in (*FIELDS, TITLE)},
    **dict.fromkeys(("tag", "labels", "category", "categories", "group"), "tags"),
    **dict.fromkeys(("label", "page_title"), TITLE),
    "page_name": "name",
    "header": "headers",
    "cookie": "cookies",
    "interval": "schedule",
}
# What `list --format csv` prints beside a page's settings.
_RESULTS = {"id", "verdict", "reason", "checked_at", "due_at", "captures"}
_URL_START = re.compile(
    r"(?i)https?://|(//)?([^\s/@]+:[^\s/@]*@)?(localhost|[\w.-]+\.[^\W\d][\w-]+\.?|\d+(\.\d+){3})(:\d+)?([/?#]|$)"
)
_INVISIBLE = "\ufeff\u200b\u200c\u200d\u200e\u200f\u2060"


@dataclass(frozen=True, slots=True)
class Entry:
    line: int
    values: dict[str, object]  # By field. Only the columns that the list has are here.
    problem: str = ""


@dataclass
class Sheet:
    """One file of a list, read but not yet checked."""

    entries: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_sitemap: bool = False
    sitemaps: list[Entry] = field(default_factory=list)  # Those that an index leads to.


def trimmed(text: str) -> str:
    """Without the spaces, seen or unseen, that copying and pasting leave around it."""
    while (shorter := text.strip().strip(_INVISIBLE)) != text:
        text = shorter
    return text


def bare_url(text: str) -> str:
    text = trimmed(text)
    return trimmed(text[1:-1]) if text[:1] + text[-1:] in ('""', "''", "<>", "“”", "‘’") else text


def looks_like_url(text: str) -> bool:
    return _URL_START.match(bare_url(text)[:400]) is not None


@lru_cache(maxsize=1024)
def field_named(heading: str) -> str | None:
    return _SYNONYMS.get("_".join(_words(heading)))


@lru_cache(maxsize=1024)
def url_likeness(heading: str) -> int:
    """How surely a column of that name holds the pages' URLs, from 0 to 3."""
    words = _words(heading)
    if words == ["url"]:
        return 3
    if len(words) > 3 or looks_like_url(heading):
        return 0
    return 2 if _URL_WORDS.intersection(words) else int("".join(words) in _WEAK_URL_WORDS)


def unknown_columns(headings: list[str]) -> list[str]:
    """A note on the columns that are left out."""
    unknown = [one_line(name, 40) for name in headings if name and name not in _RESULTS]
    hints = "".join(nearest_hint(name.lower(), FIELDS) for name in unknown[:5])
    return [f"left out {', '.join(map(repr, unknown[:20]))}, which a page does not have.{hints}"] if unknown else []


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:100]).lower())
