"""Adds notification URLs to domdrift.toml, keeping its comments. They hold secrets, so no message quotes one."""

import tomllib
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array

from analysis.base.errors import InputError
from analysis.base.secrets import VARIABLE
from monitor.config.service_urls import check_service_url
from monitor.config.settings import Settings
from monitor.config.validation import read_text, validated
from monitor.home import SETTINGS_FILE, Home
from monitor.importers.capture_import import Skip
from monitor.importers.monitors.watches import TEMPLATE
from monitor.wrappers.yaml_files import write_file


def add_notifications(home: Home, general: list[str], by_page: dict[str, list[str]], note: Skip) -> int:
    """How many were new. `by_page` has the names of the pages that each URL is for, and becomes routes."""
    alerts = home.settings.alerts
    new = [url for url in dict.fromkeys(general) if url not in alerts.urls and _is_usable(url, "all pages", note)]
    routes = []
    for url, names in by_page.items():
        routed = {name for route in alerts.routes if url in route.urls for name in route.pages}
        missing = sorted(set(names) - routed)
        if missing and url not in (*general, *alerts.urls) and _is_usable(url, repr(missing[0]), note):
            routes.append({"pages": missing, "urls": [url]})
    if not (new or routes):
        return 0
    file = home.path / SETTINGS_FILE
    file.touch(0o600)
    try:
        text = _edited(read_text(file), new, routes)
    except (InputError, TOMLKitError, ValueError):
        note(f"The notification URLs: {file} could not be edited safely. Give it a plain [alerts] section.")
        return 0
    write_file(file, text)
    home.reload_settings()
    return len(new) + len(routes)


def _is_usable(url: str, whose: str, note: Skip) -> bool:
    if VARIABLE.search(url) or TEMPLATE.search(url):
        note(f"A notification URL for {whose}, which holds a variable or template. Put it in alerts.urls yourself.")
        return False
    try:
        check_service_url(url)
    except InputError:
        note(f"A notification URL for {whose}, which Apprise does not take. Put another in alerts.urls.")
        return False
    return True


def _edited(text: str, urls: list[str], routes: list[dict[str, list[str]]]) -> str:
    document: Any = tomlkit.parse(text)
    expected = tomllib.loads(text)
    for key, items in (("urls", urls), ("routes", routes)):
        if not items:
            continue
        expected.setdefault("alerts", {}).setdefault(key, []).extend(items)
        if "alerts" not in document:
            document["alerts"] = tomlkit.table()
        if key not in document["alerts"]:
            document["alerts"][key] = items
        else:
            held = document["alerts"][key]
            for item in items:
                held.append(_inline(item) if isinstance(item, dict) and isinstance(held, Array) else item)
    edited = tomlkit.dumps(document)
    # TOML has many ways to spell one table, so the result is read back, by the parser that counts.
    if tomllib.loads(edited) != expected:
        raise ValueError
    validated(Settings, expected, SETTINGS_FILE)
    return edited


def _inline(values: dict[str, list[str]]) -> Any:
    table = tomlkit.inline_table()
    table.update(values)
    return table
