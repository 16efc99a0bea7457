"""The versions of one file in a Git repository, read without running anything that the repository names."""

import os
import posixpath
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from analysis.base.errors import DomdriftError, InputError
from analysis.base.plain_text import one_line
from analysis.base.times import format_time
from monitor.importers.capture_import import Saved, Skip
from snapshots.archives.decompression import decoded, too_large

_GIT = ("git", "--no-pager", "--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
# Each "no" stops a program that the repository's configuration could name.
_LOG = "log --follow --root --raw --no-abbrev --no-color --no-ext-diff --no-textconv --no-show-signature --format=%at"
# A partial clone would fetch what it lacks, by a command of its own choosing. No transport is allowed.
_NO_FETCHING = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}
_LFS_POINTER = b"version https://git-lfs."
_LAST_SECOND = 253_402_300_799  # Of the year 9999.


@dataclass(frozen=True)
class Version:
    at: datetime  # The author's time, which a rebase keeps.
    blob: str


def list_versions(repository: Path, path: Path) -> list[Version]:
    """Oldest first, through renames."""
    name = posixpath.normpath(os.path.relpath(path, repository.absolute()) if path.is_absolute() else path)
    if name == "." or _run(repository, "ls-tree", "-d", "HEAD", "--", name):
        raise InputError(f"{path} is a folder in {repository}. Give the file that holds the page.")
    versions, seconds = [], 0
    for line in _run(repository, *_LOG.split(), "--encoding=UTF-8", "HEAD", "--", name).splitlines():
        if line.isdigit():
            seconds = min(int(line), _LAST_SECOND)
        elif line.startswith(b":"):
            _, mode, _, blob, change = line.partition(b"\t")[0].decode().split()
            if mode.startswith("100"):  # A file, and not a link or a deletion.
                versions.append(Version(datetime.fromtimestamp(seconds, UTC), blob))
            if change.startswith("C"):  # Git goes on into the file that this one resembled, which is another page.
                break
    if not versions:
        raise InputError(f"No commit in {repository} holds {name}. Give its latest path, from that folder.")
    versions.reverse()  # Commits of the same second keep their order.
    return sorted(versions, key=lambda version: version.at)


def read_versions(repository: Path, versions: list[Version], max_body: int, skip: Skip) -> Iterator[Saved]:
    for version in versions:
        try:
            yield Saved(version.at, _read(repository, version.blob, max_body))
        except InputError as error:
            skip(f"The version of {format_time(version.at)}: {error}.")


def _read(repository: Path, blob: str, max_body: int) -> bytes:
    with _start(repository, "cat-file", "blob", blob, errors=subprocess.DEVNULL) as git:
        assert git.stdout
        body = git.stdout.read(max_body + 1)
    if len(body) > max_body:
        raise too_large(max_body)
    if git.returncode:
        raise InputError("the repository lacks it; make a full clone")
    if body.startswith(_LFS_POINTER):
        raise InputError("it is kept in Git LFS; run `git lfs migrate export` on a copy")
    return decoded(body, "gzip", max_body) if body.startswith(b"\x1f\x8b") else body


def _run(repository: Path, *arguments: str) -> bytes:
    with _start(repository, *arguments, errors=subprocess.PIPE) as git:
        out, errors = git.communicate()
    if git.returncode:
        cause = one_line(errors.decode(errors="replace").partition("\n")[0].removeprefix("fatal: "), 200)
        raise InputError(f"Git cannot read {repository}: {cause}. Give a full clone of your own, and a file in it.")
    return out


def _start(repository: Path, *arguments: str, errors: int) -> "subprocess.Popen[bytes]":
    # In a hook, GIT_DIR and its like would point at another repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | _NO_FETCHING
    command = [*_GIT, "-C", str(repository), *arguments]
    try:
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, env=environment
        )
    except FileNotFoundError:
        raise DomdriftError("Git is not installed, or is not on the PATH. Install it.") from None
