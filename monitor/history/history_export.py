"""Writes captures out, one at a time, as a WARC file or as dated files."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import IO

from analysis.base.content_types import charset_of
from analysis.base.errors import InputError
from analysis.base.format_names import sniff_format
from analysis.base.page_input import PageInput
from analysis.base.secrets import hide_in
from analysis.base.times import format_time
from analysis.detection.fetch_failures import failed_fetch
from analysis.dom.html_parser import decode
from monitor.base.page_secrets import hidden_page, secrets_of
from monitor.home import Home
from monitor.pages.lookup import input_of
from snapshots.archives.warc_writer import WarcWriter
from snapshots.tables import captures
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page

_CAPTURES_PER_READ = 200


@dataclass(frozen=True)
class Export:
    home: Home
    since: datetime | None
    until: datetime | None
    damaged: Callable[[str], None]  # Told of each capture whose body cannot be read.
    advance: Callable[[int], None]

    def to_warc(self, chosen: Iterable[Page], file: Path, *, with_secrets: bool) -> int:
        """How many captures were written."""
        written = 0
        with _whole(file) as out:
            writer = WarcWriter(out, file.name)
            for page in chosen:
                shown = page if with_secrets else hidden_page(page)
                secrets = secrets_of(page)
                for capture, page_input in self._history(page):
                    writer.write(shown, replace(capture, error=hide_in(capture.error, secrets)), page_input.body)
                    written += 1
        return written

    def to_folder(self, page: Page, folder: Path) -> int:
        """How many captures the folder now has. Those that it had already are not written again."""
        folder.mkdir(parents=True, exist_ok=True)
        written = 0
        # As a bare file, an error page would pass for the page itself.
        good = (
            (capture.captured_at, page_input.body, page_input.content_type)
            for capture, page_input in self._history(page)
            if page_input.body is not None
            and (not failed_fetch(page_input) or failed_fetch(PageInput(page_input.body)))
        )
        for at, same_second in groupby(good, lambda saved: saved[0]):
            for number, (_, body, content_type) in enumerate(same_second, start=1):
                suffix = f"_{number:03}" if number > 1 else ""
                ending = _ending(body, content_type)
                _write_once(folder / f"{at.astimezone(UTC):%Y%m%dT%H%M%SZ}{suffix}.{ending}", body)
                written += 1
        return written

    def _history(self, page: Page) -> Iterator[tuple[Capture, PageInput]]:
        position = (self.since, 0) if self.since else None
        while True:
            with self.home.store.read() as db:
                batch = captures.following(db, page.id, position, _CAPTURES_PER_READ)
            if not (batch := [capture for capture in batch if not self.until or capture.captured_at <= self.until]):
                return
            for capture in batch:
                if page_input := input_of(self.home, capture):
                    yield capture, page_input
                else:
                    self.damaged(
                        f"{page.name} at {format_time(capture.captured_at)} is damaged; see `domdrift verify`."
                    )
                self.advance(1)
            position = batch[-1].position


def _ending(body: bytes, content_type: str | None) -> str:
    """Return the end of a file's name, such as `html`. It names a charset that only the header gave."""
    format_name = sniff_format(body) or "html"
    charset = charset_of(content_type)
    if charset and decode(body, content_type) != decode(body, None):
        return f"charset={charset}.{format_name}"
    return format_name


def _write_once(file: Path, body: bytes) -> None:
    if not file.exists():
        with _whole(file) as out:
            out.write(body)
    elif file.stat().st_size != len(body) or file.read_bytes() != body:
        raise InputError(f"{file} exists, and holds something else. Export to an empty folder.")


@contextmanager
def _whole(file: Path) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all, and is as private as the home that it came from."""
    if not file.parent.is_dir():
        raise InputError(f"There is no folder {file.parent}. Make it, or give another path.")
    partial = file.with_name(f".{file.name}.{os.getpid()}.tmp")
    try:
        partial.touch(0o600)
        with partial.open("wb") as out:
            yield out
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
