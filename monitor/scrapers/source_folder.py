"""The files of a scraper's source folder: which they are, whether they have changed, and a copy to try edits on."""

import hashlib
import os
import shutil
import time
import tokenize
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from analysis.base.errors import InputError
from analysis.items.trace import Place

MOST_FILES = 20_000
_LARGEST_FILE = 2_000_000
_LONGEST_LINE = 300
_CACHES = {".git", ".hg", ".svn", "__pycache__", ".scrapy", ".tox", ".nox", ".idea", ".vscode", ".cache"}
# What marks a Python or conda environment, and a home of domdrift's own.
_NOT_SOURCE = ("pyvenv.cfg", "conda-meta", "domdrift.db")
# What scrapers write, so that a crawl does not count as a commit.
_OUTPUT = (
    *(".log", ".jl", ".jsonl", ".ndjson", ".db", ".sqlite", ".sqlite3", "-wal", "-shm", "-journal", ".parquet"),
    *(".gz", ".zip", ".warc", ".pdf", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".pyc", ".swp", ".pid"),
)


def source_files(folder: Path) -> list[str]:
    """Relative paths, with forward slashes, in order."""
    return sorted(name for name, _, is_source in _entries(folder) if is_source)


def source_digest(folder: Path) -> str:
    """It depends on the files' names and bytes alone, so it is the same on each machine."""
    digest, recent = hashlib.sha256(), time.time() - 2
    for name in source_files(folder):
        with suppress(OSError):
            status = os.stat(file := f"{folder}/{name}")  # noqa: PTH116 (This runs for each file on each check.)
            # A file's times are too coarse to show a second edit straight after the first.
            read = _file_digest.__wrapped__ if status.st_ctime > recent else _file_digest
            digest.update(os.fsencode(name) + b"\0" + read(file, status.st_ino, status.st_ctime_ns, status.st_size))
    return digest.hexdigest()


@contextmanager
def source_copy(folder: Path) -> Iterator[Path]:
    """A temporary copy. Environments, node_modules and large files are links, and caches and history are left out."""
    folder = folder.resolve()
    with TemporaryDirectory(prefix="domdrift-", ignore_cleanup_errors=True) as scratch:
        (copy := Path(scratch).resolve() / (folder.name or "source")).mkdir()
        for name, entry, is_source in list(_entries(folder)):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError, PermissionError):
                if is_source:
                    shutil.copyfile(entry, copy / name)
                    (copy / name).chmod(entry.stat().st_mode | 0o200)
                else:
                    (copy / name).symlink_to(entry.path)
        yield copy


def source_line(folder: Path, place: Place) -> str | None:
    """The line without its indentation, or nothing if there is no such line."""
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


@lru_cache(maxsize=2 * MOST_FILES)
def _file_digest(file: str, *_version: int) -> bytes:
    return hashlib.sha256(Path(file).read_bytes()).digest()


def _entries(folder: Path) -> Iterator[tuple[str, os.DirEntry[str], bool]]:
    """Each has its relative path, and whether it is source. The others are data and libraries."""
    pending, count = [""], 0
    while pending:
        prefix = pending.pop()
        try:
            entries = list(os.scandir(folder / prefix))
        except OSError:
            continue
        for entry in entries:
            if entry.name in _CACHES or (entry.name.startswith(".") and entry.name.endswith("_cache")):
                continue
            if not entry.is_dir():
                with suppress(OSError):
                    is_source = entry.is_file() and entry.stat().st_size <= _LARGEST_FILE
                    is_source = is_source and not entry.name.endswith(_OUTPUT)
                    count += is_source
                    yield prefix + entry.name, entry, is_source
            elif entry.is_symlink() or entry.name == "node_modules" or _is_marked(entry.path):
                yield prefix + entry.name, entry, False
            else:
                pending.append(f"{prefix}{entry.name}/")
        if count > MOST_FILES:
            raise InputError(
                f"{folder} has more than {MOST_FILES:,} files. Name the scraper's own folder with --source."
            )


def _is_marked(folder: str) -> bool:
    return any(os.access(f"{folder}/{name}", os.F_OK) for name in _NOT_SOURCE)
