"""A folder of pages saved under their dates."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from analysis.base.errors import InputError
from monitor.base.page_files import read_page_file
from monitor.importers.capture_import import FURTHEST_ZONE, Saved
from monitor.importers.dated_names import times_in

_PAGE_SUFFIXES = (
    ".html",
    ".htm",
    ".xhtml",
    ".shtml",
    ".json",
    ".jsonl",
    ".ndjson",
    ".geojson",
    ".xml",
    ".rss",
    ".atom",
    ".kml",
)
_WITH_CHARSET = re.compile(r"\.(charset=[\w.:-]+)\.(html|json|xml)(?:\.gz)?$")


@dataclass(frozen=True)
class Listing:
    files: list[tuple[datetime, Path]]  # Oldest first.
    skipped: list[str]  # A message for each file.


def list_folder(folder: Path, now: datetime) -> Listing:
    entries = sorted(entry for entry in folder.iterdir() if entry.is_file() and not entry.name.startswith("."))
    saved_pages = [entry.name for entry in entries if _is_page(entry.name)]
    times = times_in(saved_pages)
    listing = Listing([], [])
    for entry in entries:
        if not _is_page(entry.name):
            listing.skipped.append(f"{entry} is not an .html, .json or .xml file.")
        elif entry.name not in times:
            listing.skipped.append(f"{entry} has no date in its name.")
        elif times[entry.name] > now + FURTHEST_ZONE:
            listing.skipped.append(f"{entry} is dated in the future.")
        else:
            listing.files.append((times[entry.name], entry))
    if not listing.files:
        raise InputError(
            f"{folder} holds no pages with a past date in their names. "
            "Name them as 20250311T003648Z.html or 2025-03-11.html."
        )
    listing.files.sort()
    return listing


def read_files(files: Iterable[tuple[datetime, Path]], max_body: int, skipped: list[str]) -> Iterator[Saved]:
    """A file that cannot be read whole is added to `skipped`, and the rest go on."""
    for captured_at, file in files:
        try:
            yield Saved(captured_at, read_page_file(file, max_body), content_type=_content_type(file.name))
        except InputError as error:
            skipped.append(str(error))


def _is_page(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith(_PAGE_SUFFIXES)


def _content_type(name: str) -> str | None:
    """Return the content type of a file that is named as `20250311T003648Z.charset=koi8-r.html`, or else None."""
    match = _WITH_CHARSET.search(name)
    if match is None:
        return None
    charset, format_name = match.groups()
    media_type = "text/html" if format_name == "html" else f"application/{format_name}"
    return f"{media_type}; {charset}"
