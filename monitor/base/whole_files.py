"""Writes the files that belong to the user, such as a scraper's source, so that only their text changes."""

import os
import secrets
import stat
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO


def write_whole(texts: Mapping[Path, bytes], still_wanted: Callable[[], bool] = lambda: True) -> bool:
    """Write and sync the files, keeping the owner, group, mode and links of each. Return whether they were written.

    No file changes until a draft of each is on the disk, and `still_wanted` has then said yes. A draft takes its
    file's place in one step. A file that no draft can stand in for, such as another user's, is written in place.
    """
    targets = {file.resolve(): text for file, text in texts.items()}
    drafts: dict[Path, Path] = {}
    opened: dict[Path, BinaryIO] = {}
    with ExitStack() as cleanup:
        for file, text in targets.items():
            draft = file.with_name(f".{file.name}.{secrets.token_hex(4)}.tmp")
            cleanup.callback(_remove, draft)
            if _write_draft(draft, file, text):
                drafts[file] = draft
            else:
                opened[file] = cleanup.enter_context(file.open("r+b"))
        if not still_wanted():
            return False
        for file, stream in opened.items():
            _write_synced(stream, targets[file])
        for file, draft in drafts.items():
            draft.replace(file)
            _sync_folder(file.parent)
    return True


def _write_draft(draft: Path, file: Path, text: bytes) -> bool:
    """Write the draft, and tell whether it can take the file's place. If it cannot, it has shown that there is room."""
    if not file.exists():
        with draft.open("xb") as stream:
            _write_synced(stream, text)
        return True
    original = file.stat()
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
            _write_synced(stream, text)
            os.fchown(stream.fileno(), original.st_uid, original.st_gid)
            os.fchmod(stream.fileno(), stat.S_IMODE(original.st_mode))
            _copy_attributes(file, draft)
            os.fsync(stream.fileno())
    except PermissionError:
        return False
    return original.st_nlink == 1


def _copy_attributes(file: Path, draft: Path) -> None:
    """Copy the extended attributes, which hold an access control list, where the system has them."""
    if not hasattr(os, "listxattr"):
        return
    with suppress(OSError):
        for name in os.listxattr(file):
            with suppress(OSError):
                os.setxattr(draft, name, os.getxattr(file, name))


def _write_synced(stream: BinaryIO, text: bytes) -> None:
    stream.write(text)
    stream.truncate()
    stream.flush()
    os.fsync(stream.fileno())


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Some network file systems cannot sync a folder, and the file is in place by now.
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def _remove(draft: Path) -> None:
    with suppress(OSError):  # It has taken its file's place, or was never made.
        draft.unlink()
