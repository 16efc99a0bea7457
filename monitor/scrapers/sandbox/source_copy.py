"""A private copy of a scraper's source, in which it can write, and which is put back as it was after each run."""

import errno
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from monitor.scrapers.sandbox.scratch_folders import PREFIX, ScratchFolder, remove_path
from monitor.scrapers.source_folder import Role, Source

_LARGEST_COPIED = 64_000_000
_MOST_DATA_COPIED = 256_000_000
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_MOST_NEIGHBOURS = 2_000
_SETTLED_NANOSECONDS = 20_000_000

Stamp = tuple[int, ...] | None  # It differs once a path has been written to. None if the path is not there.


class Links(Enum):
    """What the copy may link to, in place of copying it."""

    NONE = auto()
    OUTSIDE_THE_SOURCE = auto()  # The folders around it, and libraries.
    ALL = auto()  # Also large data. This is safe only while the kernel refuses writes through a link.


class _Part(NamedTuple):
    kind: str  # "folder", "file" or "link".
    version: object = None
    content: bytes | None = None  # An edit, in place of the real file's bytes.


class SourceCopy:
    """Each real path has its twin at the same path below `root`, so `../common` is found from the copy too."""

    def __init__(self, links: Links, shared: Iterable[Path] = (), home: Path | None = None) -> None:
        """`shared` are real folders that stay real, even inside the source. The `home` is never linked to."""
        self._scratch = ScratchFolder()
        self._links, self._shared, self._home = links, [path.resolve() for path in shared], home and home.resolve()
        self.top = self._scratch.path
        self.root = self.top / "root"
        self.temporary = self.top / "tmp"
        self.temporary.mkdir()
        self._source: Source | None = None
        self._unedited: dict[str, _Part] = {}
        self._parts: dict[str, _Part] = {}
        self._children: dict[str, set[str]] = {}
        self._stamps: dict[str, Stamp] = {}

    @property
    def folder(self) -> Path:
        assert self._source is not None
        return self.twin_of(self._source.folder)

    def twin_of(self, real: Path | str) -> Path:
        return Path(f"{self.root}{real}")

    def remove(self) -> None:
        self._scratch.remove()

    def update(self, source: Source, edited: Mapping[str, bytes | None] | None = None) -> None:
        """Make the copy equal to the source with those files edited, or deleted. Only what differs is written."""
        if source is not self._source:
            self._source, self._unedited = source, self._parts_for(source)
        elif not edited and self._parts is self._unedited:
            return
        wanted = _with_edits(self._unedited, source.folder, edited) if edited else self._unedited
        before, self._parts, self._children = self._parts, wanted, defaultdict(set)
        for path in wanted.keys() - {"/"}:
            self._children[os.path.dirname(path)].add(path)
        try:
            self.restore([path for path in {*before, *wanted} if before.get(path) != wanted.get(path)])
        except BaseException:
            self._source, self._parts, self._stamps = None, {}, {}
            remove_path(self.root)
            raise

    def written(self) -> dict[str, Stamp]:
        """Return the real paths whose twins were made, changed or removed, each with its present stamp."""
        written: dict[str, Stamp] = {}
        for path, stamp in list(self._stamps.items()):
            if (now := self._stamp(path)) == stamp:
                continue
            if self._parts[path].kind == "folder" and now and stamp and now[0] == stamp[0]:
                written |= self._written_in(path)
            else:
                written[path] = now
        return written

    def restore(self, paths: Iterable[str]) -> None:
        """Put those paths back as they should be, with all that belongs below them."""
        chosen = set(paths)
        below = tuple(f"{path}/" for path in chosen & self._stamps.keys() if self._parts.get(path) == _Part("folder"))
        in_order = sorted(chosen.union(path for path in self._parts if path.startswith(below)) if below else chosen)
        for path in in_order:
            remove_path(self.twin_of(path))
            self._stamps.pop(path, None)
            if part := self._parts.get(path):
                self._make(path, part)
        for folder in {os.path.dirname(path) for path in in_order} & self._stamps.keys():
            self._stamps[folder] = self._unlisted(folder)

    def empty_temporary_folder(self) -> None:
        for path in self.temporary.iterdir():
            remove_path(path)

    def _written_in(self, folder: str) -> dict[str, Stamp]:
        """Return what is new in a folder, and the files of code that are gone from it."""
        there = {os.path.join(folder, name) for name in os.listdir(self.twin_of(folder))}
        written = {path: self._stamp(path) for path in there if path not in self._parts}
        for path in [path for path in written if os.path.isdir(self.twin_of(path)) and not self._is_link(path)]:
            written |= self._written_in(path)
        if folder in self._parts:
            written |= dict.fromkeys(self._children.get(folder, set()) - there)
            if not written and (stamp := self._stamp(folder)) and stamp[1] < time.time_ns() - _SETTLED_NANOSECONDS:
                self._stamps[folder] = stamp
        return written

    def _unlisted(self, folder: str) -> Stamp:
        """Return a stamp that has the folder listed at the next look. Its time is too coarse to be trusted yet."""
        return (self._stamp(folder) or (0,))[:1]

    def _is_link(self, path: str) -> bool:
        return self.twin_of(path).is_symlink()

    def _stamp(self, path: str) -> Stamp:
        try:
            status = os.lstat(f"{self.root}{path}")
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size, status.st_mode

    def _make(self, path: str, part: _Part) -> None:
        twin = self.twin_of(path)
        if part.kind == "folder":
            twin.mkdir()
        elif part.kind == "link":
            twin.symlink_to(path)
        elif part.content is not None:
            twin.write_bytes(part.content)
            os.utime(twin, (time.time() - 1,) * 2)
            with suppress(OSError):
                shutil.copymode(path, twin)
        else:
            self._copy_file(path, twin)
        # Scrapers do not write to their own modules, and a project can have thousands.
        if not path.endswith(".py"):
            self._stamps[path] = self._unlisted(path) if part.kind == "folder" else self._stamp(path)

    def _copy_file(self, path: str, twin: Path) -> None:
        """It keeps the real file's time, so that a write straight after the copy is seen."""
        try:
            shutil.copy2(path, twin)
        except (FileNotFoundError, PermissionError):
            return
        except OSError as error:
            if error.errno not in _NO_ROOM or path.endswith(".py"):
                raise
            twin.unlink(missing_ok=True)
            if self._links is Links.ALL:
                twin.symlink_to(path)

    def _parts_for(self, source: Source) -> dict[str, _Part]:
        parts = self._surroundings(source.folder)
        parts[str(source.folder)] = _Part("folder")
        shared = [str(path) for path in self._shared if path.is_relative_to(source.folder)]
        inside_shared, room = tuple(f"{path}/" for path in shared), _MOST_DATA_COPIED
        for name, entry in sorted(source.entries.items(), key=lambda named: named[1].size):
            path = f"{source.folder}/{name}"
            if path.startswith(inside_shared):
                continue
            is_file = entry.role in (Role.SOURCE, Role.DATA)
            if entry.role is Role.FOLDER:
                parts[path] = _Part("folder")
            elif is_file and (name.endswith(".py") or entry.size <= min(room, _LARGEST_COPIED)):
                parts[path] = _Part("file", entry)
                room -= entry.size
            elif self._links is Links.ALL or (entry.role is Role.LIBRARIES and self._links is not Links.NONE):
                parts[path] = _Part("link")
        return parts | {path: _Part("link") for path in shared if os.path.dirname(path) in parts}

    def _surroundings(self, source: Path) -> dict[str, _Part]:
        """Return the folders above the source and the user's caches, each with links to what it holds."""
        user = Path.home().resolve()
        folders = {*source.parents}
        if self._links is Links.NONE:
            return {str(folder): _Part("folder") for folder in folders}
        for folder in (user / ".cache", user, *user.parents):
            if not any(folder.is_relative_to(other) for other in (source, *self._shared)):
                folders.add(folder)
        parts: dict[str, _Part] = {}
        for folder in folders:
            with suppress(OSError):
                neighbours = [path for path in folder.iterdir() if not path.name.startswith(PREFIX)]
                if len(neighbours) <= _MOST_NEIGHBOURS:
                    parts |= {str(path): _Part("link") for path in neighbours if path != self._home}
        return parts | {str(inner): _Part("folder") for folder in folders for inner in (folder, *folder.parents)}


def _with_edits(parts: dict[str, _Part], folder: Path, edited: Mapping[str, bytes | None]) -> dict[str, _Part]:
    parts = dict(parts)
    for name, content in edited.items():
        if content is None:
            parts.pop(str(folder / name), None)
        else:
            parts |= {str(above): _Part("folder") for above in (folder / name).parents}
            parts[str(folder / name)] = _Part("file", content=content)
    return parts
