"""Registers a wrapper's file, and removes it. Nothing that comes from the web or from a page may register one."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from analysis.base.errors import InputError
from monitor.config.validation import read_text
from monitor.home import Home
from monitor.scrapers.runner_pool import runner_for
from monitor.scrapers.scraper import CODE_KINDS, ScraperKind
from monitor.scrapers.scraper_setup import absolute, check_spider, checked_scraper, loaded_spiders
from monitor.scrapers.source_folder import look_at
from monitor.wrappers.file_faults import end_faults
from monitor.wrappers.incidents import end_incidents
from monitor.wrappers.registry import Project, find_wrappers
from monitor.wrappers.run_pages import unlink_pages
from monitor.wrappers.wrapper_settings import (
    CODE_KEYS,
    ProjectFile,
    as_written,
    names_code,
    parse_project,
    path_in,
    rules_of,
)
from monitor.wrappers.yaml_files import new_wrapper_text, with_settings, write_file
from snapshots.db.store import Connection
from snapshots.tables import scrapers
from snapshots.tables.scrapers import Code, ProjectRow, ScraperRow, Takes

_ABSENT = "Its project no longer has it. It is retired after a week, unless it comes back."


def register_project(home: Home, file: Path, settings: Mapping[str, Any] | None = None) -> Project:
    """Register the file, with `settings` written into it. It is made if it is missing. Spiders are listed later."""
    file = absolute(file)
    text = _with_settings(file, {key: value for key, value in (settings or {}).items() if value})
    read = parse_project(text, file)
    row = ProjectRow(str(read.name), str(file), text, _code_of(read, file), home.machine)
    _check_writable(home, [path_in(file, written) for written in read.writable])
    rules_of(read, file)
    _check_it_imports(home, project := Project(row, read, home.path))
    described = described_row(home, project)
    with home.store.read() as db:
        _check_name_is_free(db, row)
    if not file.exists() or read_text(file) != text:
        try:
            write_file(file, text)
        except OSError as error:
            raise InputError(f"{file} cannot be written: {error.strerror}. Choose another place for it.") from None
    with home.store.write() as db:
        for other in scrapers.all_projects(db):
            is_other_kind = (other.code.kind in CODE_KINDS) != (row.code.kind in CODE_KINDS)
            if (other.path == row.path and other.name != row.name) or (other.name == row.name and is_other_kind):
                _remove_project(db, home, other.name)
        scrapers.save_project(db, row)
        end_faults(db, home, row.name)
        for scraper in scrapers.of_project(db, row.name):
            scrapers.save_scraper(db, replace(scraper, ran_at=None, retry_at=None, unwatched_since=None))
        if read.kind is not ScraperKind.SCRAPY:
            _keep_only(db, home, row.name, [described])
    return Project(row, read, home.path)


def described_row(home: Home, project: Project) -> ScraperRow:
    """Return a new row for a project that has one wrapper. Raises ScraperError if that does not import."""
    scraper = project.scraper(project.row.code.target)
    row = ScraperRow(project.name, project.name, scraper.target, takes=Takes.PAGE)
    if scraper.kind is not ScraperKind.CALL:
        return row
    with runner_for(scraper, look_at(scraper)) as runner:
        described = runner.describe(scraper, home.clock)
    return replace(row, takes=Takes(described.takes), files=described.files)


def set_spiders(db: Connection, home: Home, project: str, spiders: Mapping[str, list[str] | None]) -> None:
    """Keep these spiders, each given with its source files, or with None if the project no longer has it."""
    names = {row.target: row.name for row in scrapers.of_project(db, project)}
    taken = {other.name for other in scrapers.all_projects(db)} - {project}
    for spider in spiders.keys() - names.keys():
        names[spider] = f"{project}/{spider}" if spider in taken or scrapers.named(db, spider) else spider
    rows = [
        ScraperRow(
            names[spider], project, spider, _ABSENT if files is None else None, takes=Takes.NOTHING, files=files or []
        )
        for spider, files in spiders.items()
    ]
    _keep_only(db, home, project, rows)


def unregister_project(home: Home, reference: str) -> None:
    """Remove a project, by its name or its file, with the pages that it added."""
    with home.store.write() as db:
        for project in scrapers.all_projects(db):
            if reference == project.name or str(absolute(reference)) == project.path:
                _remove_project(db, home, project.name)
                return
            if any(spider.name == reference for spider in scrapers.of_project(db, project.name)):
                raise InputError(
                    f"{reference} is a spider of the project {project.name}. List the spiders that you want under"
                    f" `spiders` in {project.path}, or remove {project.name}."
                )
    find_wrappers(home, reference)  # It has the words for a name that is not known.


def _remove_project(db: Connection, home: Home, project: str) -> None:
    _keep_only(db, home, project, [])
    end_faults(db, home, project)
    scrapers.remove_project(db, project)


def _keep_only(db: Connection, home: Home, project: str, wanted: list[ScraperRow]) -> None:
    new = {row.name: row for row in wanted}
    for name in [row.name for row in scrapers.of_project(db, project)]:
        if (known := scrapers.lock(db, name)) is None:
            continue
        if row := new.get(name):
            new[name] = replace(
                known, target=row.target, unusable=row.unusable, takes=row.takes, files=row.files or known.files
            )
            if new[name] == known:
                del new[name]
            continue
        end_incidents(db, home, known, "the wrapper was removed")
        unlink_pages(db, home, name)
        scrapers.remove_scraper(db, name)
    for row in new.values():
        scrapers.save_scraper(db, row)


def _with_settings(file: Path, settings: dict[str, Any]) -> str:
    if not settings:
        return read_text(file)
    kinds = [kind.value for kind in CODE_KINDS]
    if sum(kind in settings for kind in kinds) > 1:
        raise InputError("A wrapper is one kind of scraper. Give only one of --call, --command and --scrapy.")
    if not file.exists():
        in_place = {} if "scrapy" in settings or "source" in settings else {"source": "."}
        return new_wrapper_text({"name": file.stem} | as_written(file, settings | in_place))
    known = (
        parse_project(read_text(file), file)
        if settings.keys() & {"args", "settings", "allow", "writable"} and names_code(read_text(file), file)
        else None
    )
    settings = as_written(file, settings)
    for key in ("args", "settings") if known else ():
        settings |= {key: getattr(known, key) | settings[key]} if key in settings else {}
    for key in ("allow", "writable") if known else ():
        settings |= {key: list(dict.fromkeys([*getattr(known, key), *settings[key]]))} if key in settings else {}
    dropped = [key for key in CODE_KEYS if key in kinds and any(kind in settings for kind in kinds)]
    return with_settings(read_text(file), file, dict.fromkeys(dropped) | settings)


def _code_of(read: ProjectFile, file: Path) -> Code:
    if read.kind is ScraperKind.SELECTORS:
        return Code(read.kind.value, file.name, str(file))
    if read.scrapy and read.source:
        raise InputError("A Scrapy project is its own source. Leave out --source, or `source` in the file.")
    source = path_in(file, read.scrapy or read.source or ".")
    python = str(path_in(file, read.python)) if read.python and os.sep in read.python else read.python
    scraper = checked_scraper(read.kind, read.command or read.call or "", source, python)
    return Code(scraper.kind.value, scraper.target, str(source), str(scraper.python) if scraper.python else None)


def _check_writable(home: Home, paths: list[Path]) -> None:
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} is to be writable, but is not there. Make the folder first.")
        if home.path.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{path} holds domdrift's home, so it cannot be writable. Name a folder inside it.")


def _check_it_imports(home: Home, project: Project) -> None:
    scraper = project.scraper(project.row.code.target)
    if scraper.python:
        spiders = loaded_spiders(scraper, home.clock)
        for name in project.settings.spiders:
            check_spider(name, spiders)


def _check_name_is_free(db: Connection, row: ProjectRow) -> None:
    """Refuse a name that is taken. One whose file is gone may be taken over, as when a project has moved."""
    projects = {other.name: other.path for other in scrapers.all_projects(db)}
    holder = projects.get(row.name)
    spider = scrapers.named(db, row.name)
    if spider and spider.project != row.name and projects[spider.project] != row.path:
        holder = f"a spider of {projects[spider.project]}"
    elif not holder or holder == row.path or not Path(holder).exists():
        return
    raise InputError(f"The name {row.name!r} is taken by {holder}. Rename this one, or remove that.")
