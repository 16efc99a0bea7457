"""The options that `add` and `edit` share, and how they change a page."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from analysis.base.errors import InputError
from analysis.base.format_names import FORMAT_NAMES

if TYPE_CHECKING:
    from snapshots.tables.pages import Page

_OPTIONS = (
    click.option("--name", help="A unique name. By default it comes from the URL."),
    click.option("--site", help="The site that reports group it under. By default its host."),
    click.option("--tag", "tags", multiple=True, help="A tag. Repeat it for more."),
    click.option("--rank", type=click.IntRange(1, 10**12), help="The site's traffic rank; 1 is the most visited."),
    click.option("--schedule", help="Its own schedule: a daily time, a duration, a cron expression or adaptive."),
    click.option("--header", "headers", multiple=True, metavar="'NAME: VALUE'", help="A request header."),
    click.option("--cookie", "cookies", multiple=True, metavar="NAME=VALUE", help="A cookie to send."),
    click.option("--method", help="The HTTP method. GET by default, or POST where there is a body."),
    click.option("--body", help="The request's body."),
    click.option("--proxy", metavar="URL", help="An HTTP proxy for this page."),
    click.option("--obey-robots/--ignore-robots", "robots", default=None, help="Whether robots.txt applies."),
    click.option("--browser/--no-browser", default=None, help="Fetch it with Chromium, and store the rendered DOM."),
    click.option("--wait-for", metavar="SELECTOR", help="With a browser: wait until this is on the page."),
    click.option("--login-state", metavar="FILE", help="With a browser: cookies and storage that Playwright saved."),
    click.option("--pushed/--fetched", default=None, help="Whether its captures are only pushed, and never fetched."),
    click.option("--region", metavar="SELECTOR", help="Look only at this part of the page. CSS, XPath or JMESPath."),
    click.option("--ignore", multiple=True, metavar="SELECTOR", help="A part to leave out. Repeat it for more."),
    click.option("--sensitivity", type=click.Choice(["low", "normal", "high"]), help="How soon a change is major."),
    click.option(
        "--read-as", type=click.Choice(FORMAT_NAMES), help="Its format. By default, that of its first capture."
    ),
    click.option("--owner", help="Who looks after it. Alerts can be routed by owner."),
    click.option("--stale-after", metavar="DURATION", help="Alert when its content has not changed for this long."),
)
_PAGE_FIELDS = ("name", "site", "rank")


def page_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def with_options(page: "Page", given: dict[str, Any]) -> "Page":
    """What was not given stays as it is. Tags, headers and cookies are added to; an empty value removes one."""
    chosen = {name: value for name, value in given.items() if value not in (None, ())}
    own = {name: chosen.pop(name) for name in _PAGE_FIELDS if name in chosen}
    tags = tuple(sorted({*page.tags, *(tag.strip() for tag in chosen.pop("tags", ()))} - {""}))
    chosen["headers"] = _merged(page.options.headers, chosen.get("headers", ()), ":", "--header 'NAME: VALUE'")
    chosen["cookies"] = _merged(page.options.cookies, chosen.get("cookies", ()), "=", "--cookie NAME=VALUE")
    chosen["ignore"] = list(dict.fromkeys([*page.options.ignore, *chosen.get("ignore", ())]))
    if chosen.get("login_state"):
        chosen["login_state"] = str(Path(chosen["login_state"]).expanduser().absolute())
    if needs_browser(given):
        chosen["browser"] = True
    if "pushed" in chosen:  # It is now the user's own page, and no longer a sample that expires.
        chosen["pushed_from"] = None
    implied = "POST" if chosen.get("body") and page.options.method == "GET" else page.options.method
    chosen["method"] = (chosen.get("method") or implied).upper()
    chosen |= {name: None for name, value in chosen.items() if value == ""}
    return replace(page, tags=tags, options=replace(page.options, **chosen), **own)


def needs_browser(given: dict[str, Any]) -> bool:
    return bool(given["browser"] or (given["browser"] is None and (given["wait_for"] or given["login_state"])))


def _merged(known: dict[str, str], typed: tuple[str, ...], separator: str, usage: str) -> dict[str, str]:
    for text in typed:
        name, found, value = (part.strip() for part in text.partition(separator))
        if not found:
            raise InputError(f"A name or its value is missing. Write it as {usage}.")
        known = {other: kept for other, kept in known.items() if other.lower() != name.lower()}
        known |= {name: value} if value else {}
    return known
