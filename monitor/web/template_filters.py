"""What the templates use to put values into words and links."""

import json
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlencode

from flask import request
from markupsafe import Markup, escape

from analysis.base.plain_text import counted, in_bytes, one_line
from analysis.base.secrets import hide, hide_in
from analysis.base.times import format_time
from analysis.items.output import Item
from monitor.web.charts import capture_url, sparkline
from monitor.web.request_params import current_home
from reports.messages.alert_text import headline, name_of, severity_word
from reports.messages.scraper_text import BLAME, diff_lines, patch_verdict, shown_patch

_LONGEST_CELL = 200


def without_secrets(value: Any) -> Any:
    """Hide the secrets in whatever a template writes.

    Markup is left alone. So a filter that makes it hides for itself, and `| e` keeps what a form must send back whole.
    """
    return value if isinstance(value, Markup) else hide_in(value)


def worded(sentence: str | None) -> Markup:
    """What is between backticks becomes code. Everything is escaped."""
    parts = hide(one_line(sentence or "")).split("`")
    return Markup().join(Markup("<code>{}</code>").format(p) if at % 2 else escape(p) for at, p in enumerate(parts))


def sentence(text: str | None) -> Markup:
    return worded(text and text[0].upper() + text[1:])


def marked(snippet: str) -> Markup:
    """A snippet has its match in square brackets."""
    snippet = hide(snippet)
    found = re.fullmatch(r"([^\[]*)\[([^\[\]]*)\]([^\[]*)", snippet)
    return Markup("{}<mark>{}</mark>{}").format(*found.groups()) if found else escape(snippet)


def minute(moment: datetime) -> str:
    return format_time(moment)[:16].replace("T", " ")


def ago(moment: datetime | None) -> Markup:
    if moment is None:
        return Markup("never")
    seconds = (current_home().clock.now() - moment).total_seconds()
    units = (("day", 86_400), ("hour", 3_600), ("minute", 60))
    span = next((counted(int(abs(seconds) / size), unit) for unit, size in units if abs(seconds) >= size), None)
    words = "just now" if span is None else f"{span} ago" if seconds > 0 else f"in {span}"
    if abs(seconds) > 45 * 86_400:
        words = minute(moment)[:10]
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(format_time(moment), words)


def cell_text(item: Item, name: str) -> str | None:
    """Return an item's value for a table, with lists and objects as JSON, or None if it has none."""
    if item.get(name) is None:
        return None
    # The field's name can show that its value is a secret. It is cut only then, as half a secret is not recognised.
    (value,) = hide_in({name: item[name]}).values()
    return one_line(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), _LONGEST_CELL)


def here() -> str:
    """Where to come back to after signing in, without the prefix."""
    if request.method != "GET" or request.endpoint == "sign_in":
        return "/"
    return quote(request.path) + query_with().rstrip("?")


def query_with(**changes: object) -> str:
    return "?" + urlencode({name: value for name, value in (request.args.to_dict() | changes).items() if value})


FILTERS: dict[str, Callable[..., Any]] = {
    **{
        function.__name__: function
        for function in (worded, sentence, minute, ago, counted, in_bytes, one_line, format_time)
    },
    **{
        function.__name__: function
        for function in (headline, name_of, severity_word, marked, sparkline, patch_verdict, cell_text)
    },
    "blame": lambda findings: BLAME[findings.blame],
    "diff_lines": diff_lines,
    "shown_patch": shown_patch,
    "pretty_json": lambda item: json.dumps(hide_in(item), indent=2, ensure_ascii=False),
    "thousands": "{:,}".format,
}
GLOBALS: dict[str, Any] = {"capture_url": capture_url, "here": here, "query_with": query_with}
