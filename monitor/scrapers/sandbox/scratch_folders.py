"""Temporary folders that are removed even if the process that made them was killed."""

import fcntl
import os
import shutil
import stat
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Self

PREFIX = "domdrift-scratch-"


class ScratchFolder:
    """A private folder. Its lock shows other processes that it is in use."""

    def __init__(self) -> None:
        remove_abandoned_folders()
        top = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()
        lock = os.open(top, os.O_RDONLY)
        self.remove = weakref.finalize(self, _remove, top, lock)
        fcntl.flock(lock, fcntl.LOCK_EX)
        self.path = top / "files"
        self.path.mkdir()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()


def remove_abandoned_folders() -> None:
    """Remove the folders of processes that were killed."""
    with suppress(OSError):
        # One that is still empty may be about to get its lock.
        for files in list(Path(tempfile.gettempdir()).glob(f"{PREFIX}*/files")):
            with suppress(OSError):
                _remove_if_unlocked(files.parent)


def remove_path(path: str | Path) -> None:
    """Remove a file, a link or a whole folder, also one that a scraper has made read-only."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            Path(path).unlink()
            return
        Path(path).chmod(0o700)
        for folder, names, _ in os.walk(path):
            for inner in (Path(folder, name) for name in names):
                if not inner.is_symlink():
                    inner.chmod(0o700)
        shutil.rmtree(path)


def _remove_if_unlocked(folder: Path) -> None:
    lock = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.fstat(lock).st_uid == os.geteuid():
            remove_path(folder)
    finally:
        os.close(lock)


def _remove(folder: Path, lock: int) -> None:
    with suppress(OSError):
        remove_path(folder)
    os.close(lock)
