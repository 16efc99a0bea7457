"""A backup of changedetection.io: one url-watches.json, or changedetection.json with a watch.json in each folder."""

import re
from collections.abc import Iterator
from functools import partial
from posixpath import dirname, join

from analysis.base.errors import InputError
from analysis.base.plain_text import counted, one_line
from analysis.base.secrets import VARIABLE
from monitor.importers.capture_import import Saved, Skip
from monitor.importers.monitors.changedetection_backup import LARGEST_ENTRY, Backup
from monitor.importers.monitors.changedetection_settings import Settings, holding, left_over
from monitor.importers.monitors.json_filters import as_jmespath
from monitor.importers.monitors.watches import TEMPLATE, Entry, ImportedConfig, Watch, page_of, saved_text
from snapshots.tables.pages import Options

_INDEXES = ("changedetection.json", "url-watches.json")
# A watch takes about 4 kB, and the older layout has them all in one file.
_LARGEST_INDEX = 100_000_000
_UNSAFE = re.compile(f"{VARIABLE.pattern}|{TEMPLATE.pattern}")
_UNITS = {"weeks": 604_800, "days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}


def read_backup(backup: Backup) -> ImportedConfig:
    found = (join(top, name) for top in sorted(backup.folders) for name in _INDEXES if name in backup.folders[top])
    try:
        if not (index_name := next(found, None)):
            raise InputError(f"it holds no {' or '.join(_INDEXES)}.")
        index, root = backup.entry(index_name, _LARGEST_INDEX), dirname(index_name)
        settings, listed = Settings.read(backup, root, index.section("settings")), index.section("watching").values
        notify = settings.application.texts("notification_urls")
        imported = ImportedConfig(notify=[] if settings.application.get("all_muted") else notify)
    except InputError as error:
        raise InputError(f"{backup.file}: {error} Give a file from Backups in changedetection.io.") from None
    for key in dict.fromkeys([*listed, *holding(backup, root, "watch.json")]):
        label, folder = f"watch {one_line(key, 8)}", join(root, key)
        try:
            entry = Entry(listed[key]) if key in listed else backup.entry(join(folder, "watch.json"))
            label = one_line(entry.text("title"), 80) or label
            watch, keeps_source = _read_watch(entry, settings, folder, label, imported.noter(label))
        except InputError as error:
            imported.noter(label)(str(error))
            continue
        watch.history = partial(_history, backup, folder, keeps_source)
        imported.watches.append(watch)
    for section in (settings.application, settings.requests):
        imported.left += [f"The setting {key}." for key in left_over(section)]
    for tag in settings.tags.values():
        title = one_line(str(tag.get("title")), 80)
        imported.left += [f"The tag {title}: {key}." for key in left_over(tag)]
    return imported


def _read_watch(entry: Entry, settings: Settings, folder: str, label: str, note: Skip) -> tuple[Watch, bool]:
    """The watch, and whether its text snapshots are the page's whole source."""
    if TEMPLATE.search(url := entry.text("url")):
        raise InputError("its URL is a template, which is never run. Add the page by a fixed URL.")
    application, groups = settings.application, settings.tags_of(entry)

    def inherited(key: str) -> list[str]:
        return list(dict.fromkeys(text for holder in (entry, *groups) for text in holder.texts(key)))

    filters = inherited("include_filters") + entry.texts("css_filter")
    exclusions = inherited("subtractive_selectors") + application.texts("global_subtractive_selectors")
    usual, own = application.text("fetch_backend"), entry.text("fetch_backend").replace("system", "")
    is_browser, proxy = (own or usual) not in ("", "html_requests"), settings.proxy_of(entry)
    # Without its proxy, the page would be fetched from an address that its owner chose not to use.
    lacks_proxy = proxy is None or not re.match("https?://|$", proxy)
    options = Options(
        schedule=_schedule(entry, settings.requests),
        method=entry.text("method").upper() or "GET",
        headers=settings.headers_of(entry, folder, is_browser),
        body=entry.text("body") or None,
        proxy=None if lacks_proxy else proxy or None,
        ignore=[_selector(text) for text in exclusions],
        browser=is_browser,
    )
    names = [group.text("title") for group in groups] + entry.text("tag").split(",")
    paused = any([entry.get("paused"), application.get("all_paused"), lacks_proxy])
    page = page_of(url.removeprefix("source:"), entry.text("title"), names, options, paused, note, _UNSAFE)
    selectors = list(filter(None, map(_filter, filters)))
    notify = inherited("notification_urls")
    left = left_over(entry) + ["proxy"] * lacks_proxy
    left += ["its JSON filters"] * (len(selectors) < len(filters))
    hours = (holder.section("time_schedule_limit").get("enabled") for holder in (entry, settings.requests))
    left += ["its hours of the day"] * any(hours)
    left += ["its price and stock rules"] * (entry.text("processor") == "restock_diff")
    if left:
        note(f"{', '.join(left)}.{' It is paused until you give it a proxy.' if lacks_proxy else ''}")
    is_muted = application.get("all_muted") or any(one.values.get("notification_muted") for one in (entry, *groups))
    watch = Watch(label, page, selectors, [] if is_muted else notify)
    return watch, url.startswith("source:") and not (filters or exclusions)


def _filter(text: str) -> str | None:
    language, _, path = text.partition(":")
    return as_jmespath(path) if language in ("json", "jq", "jqraw") else _selector(text)


def _selector(text: str) -> str:
    return re.sub("^xpath1:", "xpath:", text)


def _schedule(entry: Entry, requests: Entry) -> str | None:
    own = 0 if entry.get("time_between_check_use_default") else _seconds(entry)
    seconds = own or _seconds(requests)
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
        lines = backup.read(join(folder, "history.txt"), LARGEST_ENTRY).decode(errors="replace").splitlines()
    except InputError as error:
        note(f"its older snapshots, because {error}.")
        return {}
    # Older versions wrote whole paths here.
    return {line.partition(",")[0]: re.split(r"[,/\\]", line.strip())[-1] for line in lines if "," in line}
