"""The zip file that changedetection.io makes as its backup."""

import json
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from posixpath import basename, dirname

from analysis.base.errors import InputError
from analysis.base.plain_text import in_bytes, one_line
from monitor.importers.monitors.watches import Entry
from snapshots.archives.decompression import decoded

LARGEST_ENTRY = 5_000_000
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

    def entry(self, name: str, limit: int = LARGEST_ENTRY) -> Entry:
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
