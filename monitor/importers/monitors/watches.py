"""What another monitor watched, in our terms, and how the values in its files are read."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

from analysis.base.errors import InputError
from analysis.base.format_names import sniff_format
from analysis.base.plain_text import one_line
from analysis.base.secrets import VARIABLE
from analysis.dom.element_query import check_selector
from monitor.base.secrets import inert_url
from monitor.importers.capture_import import Saved, Skip
from monitor.pages.watchlist import draft_page
from snapshots.tables.pages import Options, Page, State

# Given fetch.max_body, and told of what it leaves out.
History = Callable[[int, Skip], Iterable[Saved]]
TEMPLATE = re.compile(r"\{[{%]")


@dataclass
class Watch:
    label: str  # How messages name it. It holds no secret.
    page: Page
    selectors: list[str] = field(default_factory=list)
    notify: list[str] = field(default_factory=list, repr=False)
    history: History = lambda *_: ()
    namespaces: dict[str, str] = field(default_factory=dict)


@dataclass
class ImportedConfig:
    watches: list[Watch] = field(default_factory=list)
    notify: list[str] = field(default_factory=list, repr=False)  # For every page.
    left: list[str] = field(default_factory=list)  # A sentence for each thing that cannot come over.

    def noter(self, label: str) -> Skip:
        return lambda note: self.left.append(f"{label}: {note}")


class Entry:
    """One job's or watch's keys. It remembers which were asked for, so that the rest can be reported."""

    def __init__(self, values: object) -> None:
        if not isinstance(values, dict | None):
            raise InputError("it is not a set of keys and values.")
        self.values: dict[Any, Any] = values or {}
        self._asked: set[str] = set()

    def get(self, key: str) -> Any:
        self._asked.add(key)
        return self.values.get(key)

    def text(self, key: str) -> str:
        return _text(self.get(key), key).strip()

    def texts(self, key: str) -> list[str]:
        value = self.get(key)
        items = value if isinstance(value, list) else [value]
        return [text for item in items if (text := _text(item, key).strip())]

    def section(self, key: str) -> "Entry":
        if not isinstance(value := self.get(key) or {}, dict):
            raise InputError(f"its {key} should be keys and values.")
        return Entry(value)

    def pairs(self, key: str) -> dict[str, str]:
        return {_text(name, key): _text(value, key).strip() for name, value in self.section(key).values.items()}

    def unasked(self) -> list[str]:
        return [one_line(str(key), 40) for key, value in self.values.items() if value and key not in self._asked]


def page_of(
    url: str, name: str, tags: list[str], options: Options, paused: bool, note: Skip, unsafe: re.Pattern[str] = VARIABLE
) -> Page:
    """A part of the request that we would read as `${NAME}` is left out, since it would send a secret of ours away."""
    draft = draft_page(inert_url(url), options.browser)
    single = {"login": draft.options.login, "body": options.body, "proxy": options.proxy}
    dropped = [
        part
        for part, value in single.items()
        if unsafe.search(unquote(value or "") if part == "login" else value or "")
    ]
    kept: dict[str, Any] = {part: None if part in dropped else value for part, value in single.items()}
    for part, pairs in (("header", options.headers), ("cookie", options.cookies)):
        kept[f"{part}s"] = {key: value for key, value in pairs.items() if not unsafe.search(value)}
        dropped += [f"{part} {one_line(key, 40)}" for key in pairs if key not in kept[f"{part}s"]]
    if dropped:
        note(f"a variable or template in its {', '.join(dropped)}. It is paused; set that with `domdrift edit`.")
    return replace(
        draft,
        name=one_line(name, 200),
        tags=tuple(sorted({one_line(tag, 200) for tag in tags} - {""})),
        options=replace(options, ignore=list(_valid(options.ignore, note)), **kept),
        state=State.PAUSED if paused or dropped else State.ACTIVE,
    )


def saved_text(seconds: Any, body: bytes) -> Saved:
    """These monitors keep a page as UTF-8, whatever its own markup says."""
    try:
        media_type = {"json": "application/json", "xml": "application/xml"}.get(sniff_format(body) or "", "text/html")
        return Saved(datetime.fromtimestamp(float(seconds), UTC), body, content_type=f"{media_type}; charset=utf-8")
    except (TypeError, ValueError, OverflowError, OSError):
        raise InputError("its time cannot be read") from None


def _valid(selectors: list[str], note: Skip) -> Iterator[str]:
    for selector in dict.fromkeys(selectors):
        try:
            check_selector(selector)
            yield selector
        except InputError:
            note(f"the exclusion {one_line(selector, 80)!r}, which is not CSS or XPath 1.0.")


def _text(value: object, key: str) -> str:
    if isinstance(value, dict | list | set | tuple | bytes):
        raise InputError(f"its {key} should be text.")
    return "" if value is None else str(value).encode(errors="replace").decode()
