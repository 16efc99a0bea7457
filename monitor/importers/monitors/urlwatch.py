"""The files of urlwatch and of webchanges, its fork: jobs, the database, and the configuration."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from hashlib import sha1
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from analysis.base.errors import InputError
from analysis.base.format_names import sniff_format
from analysis.base.plain_text import counted, one_line
from monitor.config.validation import read_text
from monitor.config.yaml_limits import check_size
from monitor.importers.capture_import import Saved, Skip
from monitor.importers.monitors.urlwatch_jobs import read_job
from monitor.importers.monitors.watches import Entry, ImportedConfig, Watch, saved_text
from snapshots.archives.urlwatch_cache import is_database, job_keys, snapshots_of
from snapshots.tables.pages import Page

_WHOLE_PAGE = re.compile(rb"<(!doctype\s+html|html|body)[\s>]", re.IGNORECASE)
_LOCAL_REPORTERS = ("stdout", "text", "html", "markdown", "browser", "tz", "footnote")


def read_urlwatch(files: Sequence[Path], watched: Callable[[], list[Page]]) -> ImportedConfig:
    """Each file is known by its contents. With no jobs, a database's history goes to the pages that are `watched`."""
    imported, defaults = ImportedConfig(), Entry({})
    databases = [file for file in files if is_database(file)]
    known = {key for file in databases for key in job_keys(file)}
    jobs: list[tuple[str, Any]] = []
    for file in (file for file in files if file not in databases):
        documents = _documents(file)
        if isinstance(documents[0], dict) and {"report", "job_defaults"} & documents[0].keys():
            defaults = _read_configuration(Entry(documents[0]), file, imported)
        elif any(isinstance(job, dict) and {"url", "navigate", "command"} & job.keys() for job in documents):
            jobs += [(f"job {number} of {file.name}", job) for number, job in enumerate(documents, start=1)]
        else:
            raise InputError(
                f"{file} holds no jobs. Give the job file, in which each has a `url` and `---` parts them."
            )
    for place, job in jobs:
        named = isinstance(job, dict) and isinstance(job.get("name"), str) and one_line(job["name"], 80)
        try:
            watch, location, filtered = read_job(job, defaults, named or place, imported.noter(named or place))
        except InputError as error:
            imported.noter(named or place)(str(error))
            continue
        watch.history = partial(_history, databases, known & _keys([location]), filtered)
        imported.watches.append(watch)
    if databases and not jobs:
        _match_watched(imported, databases, known, watched())
    if jobs:
        imported.left.append("The schedule, which cron kept. These pages follow schedule.check.")
    return imported


def _match_watched(imported: ImportedConfig, databases: list[Path], known: set[str], watched: list[Page]) -> None:
    unmatched = set(known)
    for page in watched:
        if keys := unmatched & _keys([page.url, page.url.rstrip("/")]):
            imported.watches.append(Watch(page.name, page, history=partial(_history, databases, keys, False)))
            unmatched -= keys
    if not imported.watches:
        raise InputError(f"{databases[0]} holds no URLs, and matches no watched page. Give the job file with it.")
    if unmatched:
        imported.left.append(f"The history of {counted(len(unmatched), 'other job')}. Give the job file too.")


def _keys(locations: list[str]) -> set[str]:
    return {sha1(location.encode(), usedforsecurity=False).hexdigest() for location in locations}


def _history(databases: list[Path], keys: set[str], filtered: bool, max_body: int, note: Skip) -> Iterator[Saved]:
    """What is stored is the filters' output, and a fragment among whole pages would read as a redesign."""
    unusable = 0
    for seconds, body in (row for file in databases for key in keys for row in snapshots_of(file, key, max_body)):
        if filtered or not body or not (_WHOLE_PAGE.search(body) or sniff_format(body) in ("json", "xml")):
            unusable += 1
            continue
        try:
            yield saved_text(seconds, body)
        except InputError:
            unusable += 1
    if unusable:
        note(f"{counted(unusable, 'snapshot')} of filtered text, or otherwise not of the whole page.")


def _documents(file: Path) -> list[Any]:
    reader = YAML(typ="safe", pure=True)
    reader.allow_duplicate_keys = True
    # They are read as YAML 1.1 at home, where `enabled: no` is false.
    reader.Resolver = type("Resolver", (reader.Resolver,), {"processing_version": (1, 1)})
    text = read_text(file)
    try:
        check_size(text, file, "Write the jobs out.")
        documents = [document for document in reader.load_all(text) if document is not None]
    except (YAMLError, ValueError, TypeError, RecursionError, AssertionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""  # The parser's words may quote a password.
        raise InputError(
            f"{file}{where} is not plain YAML. Check its indents and quotes, and remove any !tag."
        ) from None
    return documents or [None]


def _read_configuration(configuration: Entry, file: Path, imported: ImportedConfig) -> Entry:
    """Takes the reporters that have an Apprise URL, and returns the jobs' defaults."""
    try:
        for name, values in configuration.section("report").values.items():
            if name in _LOCAL_REPORTERS or not isinstance(values, dict) or not values.get("enabled"):
                continue
            imported.notify += (urls := _reporter_urls(name, Entry(values)))
            if not urls:
                imported.left.append(f"The {one_line(str(name), 40)} reporter. Put its Apprise URL in alerts.urls.")
        defaults = configuration.section("job_defaults")
        imported.left += [f"The settings under {key} in {file.name}." for key in configuration.unasked()]
        return defaults
    except InputError as error:
        raise InputError(f"{file}: {error} Correct it, or leave the file out.") from None


def _reporter_urls(name: str, reporter: Entry) -> list[str]:
    if name == "telegram":
        return [f"tgram://{reporter.text('bot_token')}/{chat}" for chat in reporter.texts("chat_id")]
    if name == "pushover":
        return [f"pover://{reporter.text('user')}@{reporter.text('app')}"]
    # Apprise knows these services by their own webhook URLs.
    return reporter.texts("webhook_url") if name in ("slack", "discord", "webhook") else []
