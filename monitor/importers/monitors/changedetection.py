"""A backup of changedetection.io: one url-watches.json, or changedetection.json with a watch.json in each folder."""

import json
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from posixpath import basename, dirname, join
from typing import Any

from analysis.base.errors import InputError
from analysis.base.plain_text import counted, in_bytes, one_line
from monitor.base.secrets import VARIABLE
from monitor.importers.capture_import import Saved, Skip
from monitor.importers.monitors.watches import TEMPLATE, Entry, ImportedConfig, Watch, page_of, saved_text
from snapshots.archives.decompression import decoded
from snapshots.tables.pages import Options

_INDEXES = ("changedetection.json", "url-watches.json")
# A watch takes about 4 kB, and the older layout has them all in one file.
_LARGEST_INDEX = 100_000_000
_LARGEST_ENTRY = 5_000_000
_UNSAFE = re.compile(f"{VARIABLE.pattern}|{TEMPLATE.pattern}")
_UNITS = {"weeks": 604_800, "days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
# What a user sets and we have no place for. The other keys are mostly the program's own bookkeeping.
_NO_PLACE = (
    *("browser_steps", "webdriver_js_execute_code", "webdriver_delay", "conditions", "ignore_status_codes"),
    *("ignore_text", "trigger_text", "text_should_not_be_present", "extract_text", "extract_lines_containing"),
    *("notification_title", "notification_body", "notification_muted", "llm_intent", "proxy"),
)
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)


class Backup:
    """Members are read into memory within a limit. None is written to disk."""

    def __init__(self, file: Path, archive: zipfile.ZipFile) -> None:
        self.file, self._archive = file, archive
        self.folders: dict[str, set[str]] = defaultdict(set)
        for name in archive.namelist():
            self.folders[dirname(name)].add(basename(name))

    def read(self, name: str, limit: int) -> bytes:
        """An error's text is a clause."""
        try:
            # zipfile unpacks the other methods without a bound.
            if self._archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise NotImplementedError
            with self._archive.open(name) as member:
                data = member.read(limit + 1)
        except (*_ZIP_FAULTS, KeyError, OSError):
            raise InputError(f"{one_line(basename(name), 80)} is missing, damaged, or not plainly zipped") from None
        if len(data) > limit:
            raise InputError(f"{one_line(basename(name), 80)} is larger than {in_bytes(limit)}")
        return decoded(data, "br", limit) if name.endswith(".br") else data

    def entry(self, name: str, limit: int = _LARGEST_ENTRY) -> Entry:
        try:
            values = json.loads(self.read(name, limit))
        except InputError as error:
            raise InputError(f"{error}.") from None
        except (ValueError, RecursionError):
            raise InputError(f"{one_line(basename(name), 80)} is not JSON.") from None
        return Entry(values)


@contextmanager
def opened_backup(file: Path) -> Iterator[Backup]:
    try:
        archive = zipfile.ZipFile(file)
    except _ZIP_FAULTS:
        raise InputError(
            f"{file} is not a whole zip file. Download it again from Backups in changedetection.io."
        ) from None
    with archive:
        yield Backup(file, archive)


def read_backup(backup: Backup) -> ImportedConfig:
    found = (join(top, name) for top in sorted(backup.folders) for name in _INDEXES if name in backup.folders[top])
    try:
        if not (index_name := next(found, None)):
            raise InputError(f"it holds no {' or '.join(_INDEXES)}.")
        index, root = backup.entry(index_name, _LARGEST_INDEX), dirname(index_name)
        settings, listed = index.section("settings"), index.section("watching").values
        application = settings.section("application")
        imported = ImportedConfig(notify=application.texts("notification_urls"))
        tags = application.section("tags").values
        tags |= {key: backup.entry(join(root, key, "tag.json")).values for key in _holding(backup, root, "tag.json")}
    except InputError as error:
        raise InputError(f"{backup.file}: {error} Give a file from Backups in changedetection.io.") from None
    if application.get("global_ignore_text"):
        imported.left.append("The setting global_ignore_text.")
    for key in dict.fromkeys([*listed, *_holding(backup, root, "watch.json")]):
        label, folder = f"watch {one_line(key, 8)}", join(root, key)
        try:
            entry = Entry(listed[key]) if key in listed else backup.entry(join(folder, "watch.json"))
            label = one_line(entry.text("title"), 80) or label
            watch, keeps_source = _read_watch(entry, settings, tags, label, imported.noter(label))
        except InputError as error:
            imported.noter(label)(str(error))
            continue
        watch.history = partial(_history, backup, folder, keeps_source)
        imported.watches.append(watch)
    return imported


def _holding(backup: Backup, root: str, name: str) -> list[str]:
    return [basename(folder) for folder, names in backup.folders.items() if name in names and dirname(folder) == root]


def _read_watch(entry: Entry, settings: Entry, tags: dict[str, Any], label: str, note: Skip) -> tuple[Watch, bool]:
    """The watch, and whether its text snapshots are the page's whole source."""
    if TEMPLATE.search(url := entry.text("url")):
        raise InputError("its URL is a template, which is never run. Add the page by a fixed URL.")
    application = settings.section("application")
    groups = [Entry(tags[key]) for key in entry.texts("tags") if key in tags]

    def inherited(key: str) -> list[str]:
        return list(dict.fromkeys(text for holder in (entry, *groups) for text in holder.texts(key)))

    filters = inherited("include_filters") + entry.texts("css_filter")
    exclusions = inherited("subtractive_selectors") + application.texts("global_subtractive_selectors")
    backend = entry.text("fetch_backend").replace("system", "") or application.text("fetch_backend")
    options = Options(
        schedule=_schedule(entry, settings),
        method=entry.text("method").upper() or "GET",
        headers=settings.pairs("headers") | entry.pairs("headers"),
        body=entry.text("body") or None,
        ignore=[_selector(text) for text in exclusions],
        browser=backend not in ("", "html_requests"),
    )
    names = [group.text("title") for group in groups] + entry.text("tag").split(",")
    # Without its proxy, the page would be fetched from an address that its owner chose not to use.
    proxied = entry.text("proxy") not in ("", "no-proxy")
    paused = bool(entry.get("paused")) or proxied
    page = page_of(url.removeprefix("source:"), entry.text("title"), names, options, paused, note, _UNSAFE)
    selectors = [_selector(text) for text in filters if not text.startswith(("json:", "jq:", "jqraw:"))]
    left = [key for key in _NO_PLACE if entry.get(key)]
    left += ["its JSON filters"] * (len(selectors) < len(filters))
    left += ["its hours of the day"] * bool(entry.section("time_schedule_limit").get("enabled"))
    left += ["its price and stock rules"] * (entry.text("processor") == "restock_diff")
    if left:
        note(f"{', '.join(left)}.{' It is paused until you give it a proxy.' if proxied else ''}")
    notify = [] if entry.get("notification_muted") else inherited("notification_urls")
    return Watch(label, page, selectors, notify), url.startswith("source:") and not (filters or exclusions)


def _selector(text: str) -> str:
    return re.sub("^xpath1:", "xpath:", text)


def _schedule(entry: Entry, settings: Entry) -> str | None:
    own = 0 if entry.get("time_between_check_use_default") else _seconds(entry)
    seconds = own or _seconds(settings.section("requests"))
    return next(
        (f"{seconds // size}{unit[0]}" for unit, size in _UNITS.items() if seconds and not seconds % size), None
    )


def _seconds(holder: Entry) -> int:
    amounts = holder.section("time_between_check")
    try:
        return int(sum(float(amounts.text(unit) or 0) * size for unit, size in _UNITS.items()))
    except (ValueError, OverflowError):
        raise InputError("its time_between_check should be numbers.") from None


def _history(backup: Backup, folder: str, keeps_source: bool, max_body: int, note: Skip) -> Iterator[Saved]:
    names = backup.folders.get(folder, set())
    pages = {name.partition(".")[0]: name for name in names if re.fullmatch(r"[0-9]+\.html(\.br)?", name)}
    texts = _text_snapshots(backup, folder, note) if "history.txt" in names else {}
    if keeps_source:
        pages = texts | pages
    for seconds, name in sorted(pages.items()):
        try:
            yield saved_text(seconds, backup.read(join(folder, name), max_body))
        except InputError as error:
            note(f"a snapshot, because {error}.")
    if only_text := len(texts.keys() - pages.keys()):
        note(f"{counted(only_text, 'snapshot')} of text, without the page's HTML.")


def _text_snapshots(backup: Backup, folder: str, note: Skip) -> dict[str, str]:
    try:
        lines = backup.read(join(folder, "history.txt"), _LARGEST_ENTRY).decode(errors="replace").splitlines()
    except InputError as error:
        note(f"its older snapshots, because {error}.")
        return {}
    # Older versions wrote whole paths here.
    return {line.partition(",")[0]: re.split(r"[,/\\]", line.strip())[-1] for line in lines if "," in line}
