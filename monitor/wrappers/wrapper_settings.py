"""What any wrapper's file says beside its selectors: its name, its pages and its rules, and any code that it names."""

import json
import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field as Constraint

from analysis.base.errors import InputError
from analysis.base.plain_text import one_line
from analysis.items.user_rules import UserRules, read_schema
from monitor.config.settings import Duration
from monitor.config.validation import Section, read_text, validated
from monitor.scrapers.scraper import CODE_KINDS, Pairs, Scraper, ScraperKind
from monitor.scrapers.scraper_setup import absolute
from monitor.wrappers.field_files import parse_selectors
from monitor.wrappers.yaml_files import FILES_KEPT_PARSED, Expect, Text, Texts, read_yaml

# What decides which code is run. `wrapper add` fixes these.
CODE_KEYS = (*(kind.value for kind in CODE_KINDS), "source", "python")
# What the code may do is fixed with it.
FIXED_KEYS = (*CODE_KEYS, "writable", "allow", "settings")
_SHARED_KEYS = ("owner", "pages", "tags", "urls", "expect")
_ALLOWED_REQUEST = re.compile(r"[A-Za-z]+ (https?://|\*)\S*")
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)


class ProjectFile(Section):
    version: Literal[1] = 1
    name: Annotated[Text, Constraint(max_length=100)] | None = None
    owner: Text | None = None
    call: Text | None = None
    command: Text | None = None
    scrapy: Text | None = None
    source: Text | None = None
    python: Text | None = None
    spiders: Texts = ()
    pages: Texts = ()
    tags: Texts = ()
    urls: Texts = ()
    env: Texts = ()
    args: dict[str, Any] = Constraint(default_factory=dict)
    settings: dict[str, Any] = Constraint(default_factory=dict)
    allow: Texts = ()
    writable: Texts = ()
    requests: Annotated[int, Constraint(ge=1, le=10_000)] = Scraper.requests
    network: bool = False
    pushed: bool = False
    timeout: Annotated[Duration, Constraint(gt=0, le=3_600)] = Scraper.timeout
    memory: Annotated[int, Constraint(ge=64, le=1_000_000)] = Scraper.memory
    expect: Expect | None = None

    @property
    def kind(self) -> ScraperKind:
        return next((kind for kind in CODE_KINDS if getattr(self, kind.value)), ScraperKind.SELECTORS)

    def attaches_to(self, name: str, url: str, tags: tuple[str, ...]) -> bool:
        is_matched = bool(self.urls) and any(map(_pattern_of(self.urls).fullmatch, (url, url.partition("://")[2])))
        return is_matched or name in self.pages or url in self.pages or any(tag in tags for tag in self.tags)


def names_code(text: str, file: Path) -> bool:
    data = read_yaml(text, file)
    return isinstance(data, dict) and any(kind.value in data for kind in CODE_KINDS)


@lru_cache(maxsize=FILES_KEPT_PARSED)
def parse_project(text: str, file: Path) -> ProjectFile:
    data = read_yaml(text, file)
    if not isinstance(data, dict) or data.keys().isdisjoint(CODE_KEYS):
        shared = {"name": parse_selectors(text, file).name} | {key: data[key] for key in _SHARED_KEYS if key in data}
        return validated(ProjectFile, shared, file)
    if "fields" in data:
        raise InputError(f"{file} has `fields`, and a wrapper is either selectors or code. Use a file for each.")
    read = validated(ProjectFile, data, file)
    if sum(bool(getattr(read, kind.value)) for kind in CODE_KINDS) != 1:
        raise InputError(f"{file} must have exactly one of `call`, `command` and `scrapy`.")
    if read.command and read.python:
        raise InputError(f"{file}: a command has no `python`. Name the interpreter in the command itself.")
    if read.spiders and not read.scrapy:
        raise InputError(f"{file}: only a Scrapy project has `spiders`. Remove them.")
    if (read.args or read.settings) and not read.scrapy:
        raise InputError(f"{file}: only a Scrapy project takes -a and -s, or `args` and `settings`. Remove them.")
    if wrong := next((rule for rule in read.allow if not _ALLOWED_REQUEST.fullmatch(rule)), None):
        raise InputError(f"{wrong!r} names no request to allow. Write it as 'POST https://example.org/search*'.")
    if "\0" in "".join((*(getattr(read, key) or "" for key in CODE_KEYS), *read.writable)):
        raise InputError(f"{file} has a NUL character in a path or a command. Remove it.")
    if not all(map(_VARIABLE.fullmatch, read.env)):
        raise InputError(f"{file}: `env` takes only the names of variables. Set their values for domdrift itself.")
    return read.model_copy(update={"name": one_line(read.name or file.stem)})


@lru_cache(maxsize=FILES_KEPT_PARSED)
def changed_code(before: str, now: str, file: Path) -> list[str]:
    """Return the fixed keys that differ between two texts of the file, whatever else may be wrong with the second."""
    if before == now:
        return []
    old, new = read_yaml(before, file), read_yaml(now, file)
    return [key for key in FIXED_KEYS if old.get(key) != new.get(key)] if isinstance(new, dict) else []


def rules_of(settings: ProjectFile, file: Path) -> UserRules | None:
    """Return the rules under `expect`, with their schema as it is now. Raises InputError if that cannot be used."""
    expect = settings.expect
    if expect is None:
        return None
    if expect.schema_file is None:
        return UserRules(expect.min_items, expect.required)
    if "\0" in expect.schema_file:
        raise InputError(f"{file} has a NUL character in the path of its schema. Remove it.")
    path = path_in(file, expect.schema_file)
    return UserRules(expect.min_items, expect.required, read_schema(read_text(path), str(path)))


def rules_in(file: Path) -> UserRules | None:
    return rules_of(parse_project(read_text(file), file), file)


def as_pairs(given: dict[str, Any]) -> Pairs:
    """Return arguments or settings as Scrapy's command line would get them."""
    return tuple(
        (name, json.dumps(value) if isinstance(value, dict | list) else str(value)) for name, value in given.items()
    )


def path_in(file: Path, written: str) -> Path:
    return absolute(file.parent / Path(written).expanduser())


def as_written(file: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """Return settings as the file has them. Paths are typed from the working folder, and written from the file's."""
    written, folder = dict(settings), path_in(file, ".")

    def from_file(typed: str) -> str:
        path = absolute(Path(typed).expanduser())
        return os.path.relpath(path, folder) if path.is_relative_to(folder) else str(path)

    for key in ("scrapy", "source", "python"):
        if (typed := settings.get(key)) and (key != "python" or os.sep in str(typed)):
            near = from_file(typed)
            written[key] = near if key != "python" or os.sep in near else f".{os.sep}{near}"
    if settings.get("writable"):
        written["writable"] = [from_file(typed) for typed in settings["writable"]]
    return written


@lru_cache(maxsize=FILES_KEPT_PARSED)
def _pattern_of(urls: tuple[str, ...]) -> re.Pattern[str]:
    """Compile URL patterns. Only `*` is special, since URLs are full of `?` and `[`."""
    return re.compile("|".join(".*".join(map(re.escape, url.split("*"))) for url in urls))
