"""One job of urlwatch or webchanges, as a page and its selectors."""

import json
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from analysis.base.errors import InputError
from analysis.base.plain_text import one_line
from monitor.importers.capture_import import Skip
from monitor.importers.monitors.json_filters import as_jmespath
from monitor.importers.monitors.watches import Entry, Watch, page_of
from snapshots.tables.pages import Options

_BY_ATTRIBUTE = {"element-by-id": "id", "element-by-class": "class", "element-by-style": "style"}
# They tidy text for a diff. A wrapper's values are tidied anyway.
_TIDYING = ("html2text", "strip", "striplines", "strip_each_line")
# They keep the whole page.
_FORMATTING = ("beautify", "format-json", "format-xml", "pretty-xml")


@dataclass
class _Filters:
    selectors: list[str] = field(default_factory=list)
    exclusions: list[str] = field(default_factory=list)
    namespaces: dict[str, str] = field(default_factory=dict)
    left: list[str] = field(default_factory=list)


def read_job(values: object, defaults: Entry, label: str, note: Skip) -> tuple[Watch, str, bool]:
    """The watch, the address that its history is filed under, and whether that history is filtered."""
    job = _with_defaults(Entry(values), defaults)
    if not (url := job.text("url") or job.text("navigate")):
        raise InputError("it is a command, which is never run." if "command" in job.values else "it has no url.")
    location = job.text("user_visible_url") or url
    steps = _steps(job.get("filters") or job.get("filter"))
    filters = _read_filters(steps)
    if query := _encoded(job.get("params"), "params"):
        url = url.partition("#")[0]
        url += ("&" if "?" in url else "?") + query
    body, headers = _body(job), job.pairs("headers")
    if agent := job.text("useragent") or job.text("user_agent"):
        headers["User-Agent"] = agent
    proxies = {key: job.text(key) for key in ("proxy", "http_proxy", "https_proxy")}
    browser = _needs_browser(job)
    options = Options(
        method=job.text("method").upper() or ("POST" if body else "GET"),
        headers=headers,
        cookies=job.pairs("cookies"),
        body=body or None,
        proxy=proxies["proxy"] or proxies["https_proxy" if url.startswith("https") else "http_proxy"] or None,
        ignore=filters.exclusions,
        browser=browser,
        wait_for=(job.text("wait_for_selector") or job.text("wait_for") or None) if browser else None,
    )
    page = page_of(url, job.text("name"), job.texts("tags"), options, job.get("enabled") is False, note)
    if left := job.unasked() + filters.left:
        note(f"{', '.join(left)}.")
    return (
        Watch(label, page, filters.selectors, namespaces=filters.namespaces),
        location,
        any(name not in _FORMATTING for name, _ in steps),
    )


def _needs_browser(job: Entry) -> bool:
    return any([job.get("navigate"), job.get("use_browser"), job.get("kind") == "browser"])


def _with_defaults(job: Entry, defaults: Entry) -> Entry:
    merged: dict[Any, Any] = {}
    for layer in (defaults.section("all"), defaults.section("browser" if _needs_browser(job) else "url"), job):
        for key, value in layer.values.items():
            both = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merged[key] | value if both else value
    return Entry({key: value for key, value in merged.items() if not str(key).startswith("_")})


def _body(job: Entry) -> str:
    data, as_json = job.get("data"), job.get("data_as_json")
    if not as_json or isinstance(data, str | None):
        return _encoded(data, "data")
    try:
        return json.dumps(data, default=str)
    except (ValueError, TypeError, RecursionError):
        raise InputError("its data cannot be written as JSON.") from None


def _encoded(value: object, key: str) -> str:
    if not isinstance(value, dict):
        return Entry({key: value}).text(key)
    form = Entry({str(name): inner for name, inner in value.items()})
    return urlencode([(name, text) for name in form.values for text in form.texts(name) or [""]], errors="replace")


def _steps(written: object) -> list[tuple[str, Any]]:
    if isinstance(written, str):  # The old form: "element-by-id:main,html2text".
        return [(step.partition(":")[0].strip(), step.partition(":")[2]) for step in written.split(",") if step]
    if not isinstance(written, list | None):
        raise InputError("its filter should be a list.")
    steps = (next(iter(step.items()), ("", None)) if isinstance(step, dict) else (step, None) for step in written or ())
    return [(Entry({"filter": name}).text("filter"), argument) for name, argument in steps]


def _read_filters(steps: list[tuple[str, Any]]) -> _Filters:
    """Only a selector that comes first sees the page itself."""
    filters, first = _Filters(), True
    for name, argument in steps:
        if not (first and _take_selector(name, argument, filters)) and name not in _TIDYING + _FORMATTING:
            filters.left.append(f"the filter {one_line(name, 40)}")
        first = first and name in _FORMATTING
    return filters


def _take_selector(name: str, argument: Any, filters: _Filters) -> bool:
    query = argument.get("query") if isinstance(argument, dict) else argument
    if name == "jq" and isinstance(query, str) and (expression := as_jmespath(query)):
        filters.selectors.append(expression)
        return True
    key = {"css": "selector", "xpath": "path", "element-by-tag": "tag"}.get(name) or _BY_ATTRIBUTE.get(name)
    if key is None:
        return False
    step = Entry(argument if isinstance(argument, dict) else {key: argument})
    step.get("method")  # XML is told by its bytes.
    if not (selector := step.text(key)):
        return False
    prefix = "xpath:" if name == "xpath" else ""
    quoted = json.dumps(selector, ensure_ascii=False)
    filters.selectors.append(f"[{key}={quoted}]" if name in _BY_ATTRIBUTE else prefix + selector)
    filters.namespaces |= step.pairs("namespaces")
    filters.exclusions += [prefix + excluded for excluded in step.texts("exclude")]
    filters.left += [f"the filter's {option}" for option in step.unasked()]
    return True
