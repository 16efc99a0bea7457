"""Makes a page of an entry, within what the entry's source may say."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from analysis.base.errors import InputError, nearest_hint
from analysis.base.format_names import FORMAT_NAMES
from analysis.base.plain_text import one_line
from analysis.base.secrets import VARIABLE
from monitor.base.urls import host_of
from monitor.fetch.addresses import AddressPolicy
from monitor.lists.entries import OPTION_FIELDS, TITLE, bare_url, trimmed
from monitor.pages.watchlist import draft_page
from snapshots.tables.pages import DEFAULT_OPTIONS, Page, State

# All that someone else's list may set. The rest shapes the request, or names a file of ours.
HARMLESS = frozenset(
    {
        "url",
        "name",
        "site",
        "tags",
        "rank",
        "state",
        "schedule",
        "region",
        "ignore",
        "sensitivity",
        "read_as",
        "owner",
        "stale_after",
    }
)
_FLAGS = dict.fromkeys(("true", "yes", "y", "on", "1", "x"), True) | dict.fromkeys(
    ("false", "no", "n", "off", "0"), False
)
_CHOICES: dict[str, list[str]] = {
    "state": [state.value for state in State],
    "sensitivity": ["low", "normal", "high"],
    "read_as": list(FORMAT_NAMES),
    "reach": [AddressPolicy.PUBLIC.value, AddressPolicy.NOT_LINK_LOCAL.value],
}
# 1.000 could be one or a thousand, but 1.200 is whole in only one reading.
_GROUPED = re.compile(r"(?!\d+\.000$)[1-9]\d{0,2}([,.' \xa0\u202f’])\d{3}(\1\d{3})*")
_NUMBER = re.compile(r"(?i)\+?\d{1,13}([.,]0{1,2}|(\.\d{1,15})?e\+?\d{1,2})?")
_NO_RANK = ("", "-", "n/a", "#n/a", "na", "nan", "null", "none")


@dataclass(frozen=True)
class Trust:
    """What a list may ask for. The operator's own files may ask for anything."""

    reach: AddressPolicy = AddressPolicy.ANY
    allow_private: bool = False
    folder: Path = Path()  # Where its relative paths begin.


def draft_of(values: dict[str, object], trust: Trust, *, browser: bool = False) -> Page:
    given = {
        name: _READERS.get(name, _text)(name, value)
        for name, value in values.items()
        if value not in (None, "") and name != TITLE
    }
    options = {name: value for name, value in given.items() if name in DEFAULT_OPTIONS}
    if trust.reach is not AddressPolicy.ANY:
        _check_is_harmless(options)
        options["reach"] = trust.reach.value
    if "body" in options:
        options.setdefault("method", "POST")
    if "wait_for" in options or "login_state" in options:
        options.setdefault("browser", True)
    if "login_state" in options:
        options["login_state"] = _path(options["login_state"], trust.folder)
    page = _at_url(given.get("url", ""), options.get("browser", False) or browser, trust)
    return Page(
        name=given.get("name", ""),
        url=page.url,
        site=given.get("site") or page.site,
        tags=given.get("tags", ()),
        rank=given.get("rank"),
        options=replace(page.options, **options) if options else page.options,
        state=State(given.get("state", State.ACTIVE)),
    )


def _at_url(typed: str, browser: bool, trust: Trust) -> Page:
    if not (text := bare_url(typed)):
        raise InputError("It has no URL. Give one, or delete the row.")
    page = draft_page(text, browser)
    host = host_of(page.url)
    is_word = not re.search(r"[.:]|^localhost", text.partition("/")[0]) and not text.startswith("//")
    if is_word or (page.options.login and "//" not in text and ":" not in page.options.login):
        raise InputError(f"{one_line(text, 100)!r} is not a page's URL. Write it as https://example.org/page.")
    if trust.reach is not AddressPolicy.ANY:
        if page.options.login or VARIABLE.search(page.url):
            raise InputError("A remote list or sitemap may not use a login or ${VARIABLE}. Add this page by hand.")
        if not trust.allow_private and (address := _literal_address(host)) and not trust.reach.admits(address):
            raise InputError(f"{host} is not a public address. Add it with `domdrift add`, or set fetch.allow_private.")
    return page


def _literal_address(host: str) -> str | None:
    """A name is checked at each fetch instead, since its addresses can change."""
    if host == "localhost":
        return "127.0.0.1"
    with suppress(ValueError):
        return str(ip_address(host)) if host[-1].isdigit() or ":" in host else None
    return None


def _check_is_harmless(options: dict[str, Any]) -> None:
    for name, value in options.items():
        if name not in HARMLESS and name != "reach" and value != DEFAULT_OPTIONS[name]:
            raise InputError(f"A remote list may not set {name}. Save the list as a file, read it, and use that.")
        if VARIABLE.search(str(value)):
            raise InputError("A remote list may not use ${VARIABLE}. Save the list as a file, read it, and use that.")


def _path(text: str, folder: Path) -> str:
    try:
        return str((folder / Path(text).expanduser()).absolute())
    except RuntimeError:
        raise InputError(f"{text!r} begins with an unknown user's home. Give the whole path.") from None


def _text(name: str, value: object) -> str:
    if isinstance(value, list | dict):
        raise InputError(f"The {name} should be text, not a list or keys. Put it in quotes.")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _choice(name: str, value: object) -> str:
    if (word := trimmed(_text(name, value)).lower()) not in _CHOICES[name]:
        hint = nearest_hint(word, _CHOICES[name]) or f" Give one of {', '.join(_CHOICES[name])}."
        raise InputError(f"{one_line(word, 40)!r} is not a {name}.{hint}")
    return word


def _flag(name: str, value: object) -> bool:
    if (word := trimmed(_text(name, value)).lower()) not in _FLAGS:
        raise InputError(f"{one_line(word, 40)!r} is not a value for {name}. Give true or false.")
    return _FLAGS[word]


def _rank(name: str, value: object) -> int | None:
    if (text := trimmed(_text(name, value))).lower() in _NO_RANK:
        return None
    plain = re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) else text
    rank = float(plain.replace(",", ".")) if _NUMBER.fullmatch(plain) else 0.0
    if not (rank.is_integer() and 1 <= rank <= 10**12):
        raise InputError(f"{one_line(text, 40)!r} is not a rank. Give a whole number from 1, in plain digits.")
    return int(rank)


def _structured(value: object) -> object:
    """A cell holds a list or a mapping as JSON."""
    if isinstance(value, str) and value.startswith(('["', "[]", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _texts(name: str, value: object, separators: str = "\n") -> list[str]:
    value = _structured(value)
    items = value if isinstance(value, list) else re.split(f"[{separators}]", _text(name, value))
    return list(dict.fromkeys(text for item in items if item is not None and (text := trimmed(_text(name, item)))))


def _pairs(name: str, value: object) -> dict[str, str]:
    if isinstance(value := _structured(value), dict):
        return {trimmed(key): _text(name, inner).strip() for key, inner in value.items() if inner is not None}
    sign, separators = ("=", "\n;") if name == "cookies" else (":", "\n")
    parts = [text.partition(sign) for text in _texts(name, value, separators)]
    if not all(found for _, found, _ in parts):
        raise InputError(f'The {name} cannot be read. Write them as NAME{sign}VALUE, or as {{"NAME": "VALUE"}}.')
    return {key.strip(): inner.strip() for key, _, inner in parts}


_BY_TYPE: dict[type, Callable[[str, object], Any]] = {bool: _flag, dict: _pairs, list: _texts}
_READERS: dict[str, Callable[[str, object], Any]] = {
    **{name: _BY_TYPE.get(type(DEFAULT_OPTIONS[name]), _text) for name in OPTION_FIELDS},
    **dict.fromkeys(_CHOICES, _choice),
    "rank": _rank,
    "tags": lambda name, value: tuple(sorted(_texts(name, value, "\n,;|"))),
    "method": lambda name, value: trimmed(_text(name, value)).upper(),
}
