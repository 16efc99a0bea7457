"""Chooses the demo's home, and clears an earlier demo from it."""

import socket
from pathlib import Path

from analysis.base.errors import InputError
from monitor.alerts.dashboard_links import is_port_free
from monitor.config.settings import WebSettings
from monitor.demo.sites import SITES
from monitor.home import DATABASE_FILE, SETTINGS_FILE, STORE_SIGN, create_home
from snapshots.db.store import Store
from snapshots.tables import pages
from snapshots.tables.pages import State

MARKER_FILE = ".domdrift-demo"
WRAPPER_FILE = "prices.yaml"
API_WRAPPER_FILE = "fares.yaml"
SCRAPER_FILE = "cookware.yaml"
SOURCE_FILE = "scraper/cookware.py"
SUBFOLDER = "domdrift-demo"
_SETTINGS = """\
# The demo's settings. `domdrift demo` replaces this home: watch your own pages from another.

[schedule]
check = "03:00"
timezone = "UTC"

[fetch]
host_delay = 0

[web]
port = {port}
"""
_WRAPPER = """\
# Selectors can be watched without a scraper, too.
version: 1
pages: [shop]
fields:
  heading: "h1::text"
  price: "span.price::text"
"""
_API_WRAPPER = """\
version: 1
pages: [api]
fields:
  fare: {jmespath: "sailings[].price"}
"""
_SOURCE = '''\
"""A scraper for the shop's cookware page."""

from parsel import Selector


def parse(html, url):
    for card in Selector(html).css("li.product"):
        yield {
            "title": card.css("h2.product-title a::text").get(),
            "price": float(card.css("span.price::text").get().lstrip("£")),
        }
'''


def prepare_home(folder: Path) -> Path:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give the demo a folder.")
    path = next((path for path in (folder, folder / SUBFOLDER) if _is_free(path)), None)
    if path is None:
        raise InputError(f"{folder / SUBFOLDER} holds more than a demo, and was left alone. Give another folder.")
    _clear(path)
    path.mkdir(parents=True, exist_ok=True)
    # First, so that an interrupted demo is known for one.
    (path / MARKER_FILE).write_text("`domdrift demo` made this home, and replaces it when it runs again.\n")
    create_home(path)
    (path / SETTINGS_FILE).write_text(_SETTINGS.format(port=_dashboard_port()))
    (path / WRAPPER_FILE).write_text(_WRAPPER)
    (path / API_WRAPPER_FILE).write_text(_API_WRAPPER)
    (path / SOURCE_FILE).parent.mkdir(exist_ok=True)
    (path / SOURCE_FILE).write_text(_SOURCE, "utf-8")
    return path


def _dashboard_port() -> int:
    """Return the usual port, or a free one if another program has it, such as the user's own daemon."""
    usual = WebSettings()
    if is_port_free(usual.host, usual.port):
        return usual.port
    with socket.create_server((usual.host, 0)) as listener:
        return int(listener.getsockname()[1])


def _is_free(path: Path) -> bool:
    if not path.is_dir():
        return not path.exists()
    return not _watches_other_pages(path) if (path / MARKER_FILE).exists() else not any(path.iterdir())


def _watches_other_pages(path: Path) -> bool:
    """Someone who added pages to the demo's home has made it theirs."""
    if not (path / DATABASE_FILE).exists():
        return False
    with Store(path / DATABASE_FILE) as store, store.read() as db:
        hosts = {page.site for page in pages.listed(db, states=tuple(State))}
    return not hosts <= {site.host for site in SITES}


def _clear(path: Path) -> None:
    """File by file, as other things may have been put beside them."""
    from reports.pdf.output_folder import remove_report

    for name in (
        WRAPPER_FILE,
        API_WRAPPER_FILE,
        SCRAPER_FILE,
        SETTINGS_FILE,
        DATABASE_FILE,
        STORE_SIGN,
        f"{DATABASE_FILE}-wal",
        f"{DATABASE_FILE}-shm",
    ):
        (path / name).unlink(missing_ok=True)
    for report in path.glob("reports/????-??-??/report.pdf"):
        remove_report(report.parent)
