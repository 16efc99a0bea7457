"""The folder that a report is written to, which may hold other people's files too."""

import os
import re
import time
import unicodedata
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from analysis.base.errors import InputError
from analysis.base.secrets import hide
from reports.figures.sheet import Sheet
from snapshots.tables.pages import Page

PDF_FILE = "report.pdf"
CSV_FILE = "pages.csv"
# A PNG's text chunks come before its pixels, and so within this many bytes.
_HEADER_BYTES = 1024
# What shows that a file under one of a report's fixed names was written by an earlier report.
_SIGNS = {PDF_FILE: b"/Creator (domdrift)", CSV_FILE: b"page,url,site,state,status,checks,"}
_PARTIAL = re.compile(r"\..+\.(?:png|pdf|csv)\.[0-9a-f]{8}\.tmp")
_ABANDONED_SECONDS = 600


class Folder:
    def __init__(self, path: Path) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self._path = path
        self._written: set[str] = set()
        for partial in path.glob(".*.????????.tmp"):  # Left by a report that was killed.
            with suppress(OSError):
                if _PARTIAL.fullmatch(partial.name) and time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                    partial.unlink()

    def refuse_others_files(self) -> None:
        """Raise InputError if the PDF or the CSV would replace a file that no report wrote, such as a page list."""
        for name, sign in _SIGNS.items():
            file = self._path / name
            if file.is_file() and sign not in file.read_bytes():
                raise _not_ours(file)

    def write(self, name: str, content: bytes) -> Path:
        """A reader sees the old file or the new one, never a part."""
        partial = self._path / f".{name}.{uuid4().hex[:8]}.tmp"
        try:
            with partial.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            self._written.add(name)
            return partial.replace(self._path / name)
        finally:
            partial.unlink(missing_ok=True)

    def write_png(self, name: str, sheet: Sheet) -> None:
        file = self._path / name
        if file.is_file() and not _is_ours(file):
            raise _not_ours(file)
        self.write(name, sheet.png(comment=_stamp(name)))

    def remove_stale_pngs(self) -> None:
        for path in self._path.glob("*.png"):
            if path.name not in self._written and _is_ours(path):
                path.unlink(missing_ok=True)


def remove_report(path: Path) -> None:
    """The folder goes too, unless it holds other files."""
    Folder(path).remove_stale_pngs()
    for name in (PDF_FILE, CSV_FILE):
        (path / name).unlink(missing_ok=True)
    with suppress(OSError):
        path.rmdir()


def png_name(page: Page) -> str:
    """The id keeps names apart, whatever is lost from them and on file systems that ignore case."""
    return _png_name(f"page-{page.id}", page.name)


def scraper_png_name(incident_id: int, name: str) -> str:
    return _png_name(f"scraper-{incident_id}", name)


def _png_name(start: str, name: str) -> str:
    letters = unicodedata.normalize("NFKD", hide(name)).encode("ascii", "ignore").decode().lower()
    slug = re.sub(r"[^a-z0-9]+", "-", letters)[:60].strip("-")
    return f"{start}-{slug}.png" if slug else f"{start}.png"


def _stamp(name: str) -> str:
    """It holds the file's name, so that a copy that someone kept under another name is theirs."""
    return f"domdrift report file [{name}]"


def _not_ours(file: Path) -> InputError:
    return InputError(f"{file} is not from a report, so it was not replaced. Move it, or give --out another folder.")


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return os.fsencode(_stamp(path.name)) in file.read(_HEADER_BYTES)
    except OSError:
        return False
