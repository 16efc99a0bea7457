"""The files of a scraper's source folder: which they are, and whether they have changed."""

import hashlib
import os
import time
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from analysis.base.errors import InputError
from analysis.items.trace import Place
from monitor.scrapers.sandbox.scratch_folders import PREFIX as SCRATCH_PREFIX
from monitor.scrapers.scraper import Scraper

MOST_FILES = 100_000
_MOST_DATA_FILES = 10_000  # In one folder.
_LARGEST_SOURCE = 2_000_000
_LONGEST_LINE = 300
_CACHES = {"__pycache__", ".scrapy", ".tox", ".nox", ".idea", ".vscode", ".cache"}
_HISTORIES = {".git", ".hg", ".svn"}
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
_STORE = "domdrift.db"
_HOME_FILES = ("domdrift.", "web-token", "push-token", "reports", "backups", "locks")
_CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".sh", ".go", ".r", ".R", ".jq")
# What scrapers write, so that a crawl does not count as a commit.
_OUTPUT = (
    *(".csv", ".tsv", ".xlsx", ".log", ".jl", ".jsonl", ".ndjson", ".parquet", ".pickle", ".pkl", ".out"),
    *(".db", ".sqlite", ".sqlite3", "-wal", "-shm", "-journal", ".pyc", ".swp", ".pid", ".lock"),
    *(".gz", ".zip", ".warc", ".pdf", ".png", ".jpg", ".jpeg", ".gif", ".webp"),
)


class Role(Enum):
    SOURCE = auto()  # A change of it is a change of the scraper.
    DATA = auto()
    FOLDER = auto()
    BULK = auto()  # A folder that is not looked into, as it holds history or a great many files of data.
    LIBRARIES = auto()


class Entry(NamedTuple):
    role: Role
    size: int = 0
    version: tuple[int, int] = (0, 0)  # A file's inode, and when it last changed.


@dataclass(frozen=True, eq=False)
class Source:
    """A source folder as it was at one moment. One look serves any number of runs."""

    folder: Path  # With its links followed.
    entries: dict[str, Entry]  # By relative path. A folder comes before what it holds.

    @cached_property
    def files(self) -> list[str]:
        return sorted(name for name, entry in self.entries.items() if entry.role is Role.SOURCE)

    @cached_property
    def digest(self) -> str:
        """It depends on the files' names and bytes alone, so it is the same on each machine."""
        digest, recent = hashlib.sha256(), time.time_ns() - 2_000_000_000
        for name in self.files:
            entry = self.entries[name]
            # A file's times are too coarse to show a second edit straight after the first.
            read = _file_digest.__wrapped__ if entry.version[1] > recent else _file_digest
            with suppress(OSError):
                digest.update(os.fsencode(name) + b"\0" + read(f"{self.folder}/{name}", entry))
        return digest.hexdigest()


def look_at(scraper: Scraper) -> Source:
    """List the scraper's source folder. Raises InputError if it is too large."""
    if not (folder := scraper.source.resolve()).is_dir():
        cure = "Put it there, or run `domdrift wrapper add` again."
        raise InputError(f"The source folder {scraper.source} is not on this machine. {cure}")
    entries = dict(islice(_entries(folder, "", scraper.home and scraper.home.resolve(), (folder,)), MOST_FILES + 1))
    if len(entries) > MOST_FILES:
        raise InputError(f"{folder} has more than {MOST_FILES:,} files. Name the scraper's own folder with --source.")
    for writable in (path.resolve() for path in scraper.writable):
        for name, entry in entries.items():
            if entry.role is Role.SOURCE and not name.endswith(_CODE) and (folder / name).is_relative_to(writable):
                entries[name] = entry._replace(role=Role.DATA)
    return Source(folder, entries)


def source_line(folder: Path, place: Place) -> str | None:
    """Return the line without its indentation, or nothing if there is no such line."""
    file = folder / place.file
    if place.line < 1 or not Path(os.path.normpath(file.absolute())).is_relative_to(
        os.path.normpath(folder.absolute())
    ):
        return None
    try:
        with tokenize.open(file) as lines:
            line = next(islice(lines, place.line - 1, None), None)
    except (OSError, SyntaxError, ValueError):
        return None
    return line and line.strip()[:_LONGEST_LINE]


@lru_cache(maxsize=40_000)
def _file_digest(file: str, _entry: Entry) -> bytes:
    return hashlib.sha256(Path(file).read_bytes()).digest()


def _entries(top: Path, prefix: str, home: Path | None, above: tuple[Path, ...]) -> Iterator[tuple[str, Entry]]:
    """Yield what is in one folder and below it. `above` has the real paths of that folder and those that led to it."""
    try:
        entries = list(os.scandir(top / prefix))
    except OSError:
        return
    names = {entry.name for entry in entries}
    is_home = above[-1] == home or _STORE in names
    if prefix:
        if is_home:
            return
        role = _folder_role(above[-1].name, names)
        yield prefix[:-1], Entry(role)
        if role is not Role.FOLDER:
            return
    for entry in entries:
        if _is_left_out(entry.name) or (is_home and entry.name.startswith(_HOME_FILES)):
            continue
        with suppress(OSError):
            if entry.is_dir():
                real = Path(entry.path).resolve() if entry.is_symlink() else above[-1] / entry.name
                if not any(folder.is_relative_to(real) for folder in above):
                    yield from _entries(top, f"{prefix}{entry.name}/", home, (*above, real))
            elif entry.is_file():
                status = entry.stat()
                is_source = status.st_size <= _LARGEST_SOURCE and not entry.name.endswith(_OUTPUT)
                role = Role.SOURCE if is_source else Role.DATA
                yield prefix + entry.name, Entry(role, status.st_size, (status.st_ino, status.st_ctime_ns))


def _folder_role(name: str, holds: set[str]) -> Role:
    if name == "node_modules" or holds & _ENVIRONMENT_MARKS:
        return Role.LIBRARIES
    if name in _HISTORIES or (len(holds) > _MOST_DATA_FILES and not any(inner.endswith(_CODE) for inner in holds)):
        return Role.BULK
    return Role.FOLDER


def _is_left_out(name: str) -> bool:
    return name in _CACHES or name.startswith(SCRATCH_PREFIX) or (name.startswith(".") and name.endswith("_cache"))
