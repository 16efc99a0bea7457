"""Follows the list that the page_list setting names."""

import logging
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from analysis.base.errors import InputError
from analysis.base.plain_text import one_line
from monitor.alerts.lifecycle import end_incident, raise_incident
from monitor.fetch.fetcher import Fetcher
from monitor.home import Home
from monitor.lists.sources import is_remote, label_of, read_list
from monitor.lists.sync import summary, sync_pages
from snapshots.queries import health
from snapshots.tables.incidents import PAGE_LIST, Evidence

_SEVERITY = 50
_MOST_DETAILS = 5
_READ_EVERY = timedelta(hours=1)
_RETRY_EVERY = timedelta(minutes=5)

log = logging.getLogger(__name__)


def configured_source(home_path: Path, source: str | None) -> str | None:
    if not source or is_remote(source):
        return source
    return str(home_path / (Path(source).expanduser() if source.startswith("~/") else source))


def apply_page_list(home: Home, fetcher: Fetcher, advance: Callable[[], object] = lambda: None) -> tuple[bool, str]:
    """Whether the list was usable, and what there is to tell. One that is not raises an incident."""
    told = ""
    if source := configured_source(home.path, home.settings.page_list):
        try:
            changes = summary(sync_pages(home, read_list(source, fetcher, advance=advance)))
        except InputError as error:
            reason, *details = map(one_line, str(error).split("\n"))
            evidence = Evidence(reason, _SEVERITY, tuple(details[:_MOST_DETAILS]), ("sync", "--dry-run"))
            with home.store.write() as db:
                raise_incident(db, home.settings.alerts, home.clock, PAGE_LIST, evidence)
            return False, f"The page list cannot be used, so the pages stay as they are. {reason}"
        told = changes and f"Followed {label_of(source)}: {changes}."
    with home.store.read() as db:
        raised = health.has_ongoing(db, None, PAGE_LIST)
    if raised:
        with home.store.write() as db:
            end_incident(db, home.settings.alerts, home.clock, PAGE_LIST, quietly=not source)
    return True, told


class ListWatch:
    """Reads the list when its file or the setting changes, and otherwise now and then."""

    def __init__(self, home: Home, fetcher: Fetcher) -> None:
        self._home = home
        self._fetcher = fetcher
        self._seen = self._stamp()
        self._applied: object = None
        self._read_at, self._rest = home.clock.now(), timedelta()

    def look(self, advance: Callable[[], object] = lambda: None) -> None:
        stamp, now = self._stamp(), self._home.clock.now()
        settled, self._seen = stamp == self._seen, stamp  # A file that is being saved would look short.
        if not settled or (stamp == self._applied and self._read_at <= now < self._read_at + self._rest):
            return
        usable, told = apply_page_list(self._home, self._fetcher, advance)
        self._applied, self._read_at, self._rest = stamp, now, _READ_EVERY if usable else _RETRY_EVERY
        if told:
            log.log(logging.INFO if usable else logging.ERROR, "%s", told)

    def _stamp(self) -> tuple[object, ...]:
        source = configured_source(self._home.path, self._home.settings.page_list)
        if not source or is_remote(source):
            return (source,)
        try:
            status = Path(source).stat()
        except (OSError, ValueError):
            return (source,)
        return source, status.st_ino, status.st_mtime_ns, status.st_size
