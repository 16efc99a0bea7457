"""Edits of source files, and the unified diff that carries them."""

import difflib
import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from analysis.base.errors import InputError
from analysis.patches.python_source import Sources, read_source

_NO_NEWLINE = "\n\\ No newline at end of file\n"
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")


@dataclass(frozen=True, order=True)
class Edit:
    file: str
    start: int  # In characters of the decoded file.
    end: int
    text: str


@dataclass(frozen=True)
class Patch:
    diff: str  # `git apply` takes it in the source folder, even where that is not the top of a repository.
    digests: dict[str, str]  # The SHA-256 of each file that it changes. That of a new file is empty.


def apply_edits(sources: Sources, edits: Iterable[Edit]) -> dict[str, bytes]:
    """The files that change. Raises ValueError if two different edits overlap."""
    changed = {}
    for file, group in groupby(sorted(set(edits), reverse=True), key=lambda edit: edit.file):
        source = read_source(sources[file])
        assert source, "edits are made only for files that parse"
        text, limit = source.text, len(source.text)
        for edit in group:
            if edit.end > limit:
                raise ValueError(f"two edits overlap in {file}")
            text, limit = text[: edit.start] + edit.text + text[edit.end :], edit.start
        if text != source.text:
            changed[file] = text.encode(source.encoding, "backslashreplace")  # All that is new is in strings.
    return changed


def make_patch(old: Sources, new: Sources, removed: Iterable[str] = ()) -> Patch:
    """`new` needs to hold only the files that changed. A diff cannot make or remove an empty file."""
    diff, digests = "", {}
    for file in sorted({*new, *removed}):
        before, after = old.get(file), new.get(file)
        if (before or b"") == (after or b""):
            continue
        if not file.isprintable() or b"\0" in (before or b"") + (after or b""):
            raise InputError(f"A patch cannot change {file!r}, as it is not a text file with a plain name.")
        name = file + "\t" * (" " in file)
        diff += "--- /dev/null\n" if before is None else f"--- a/{name}\n"
        diff += "+++ /dev/null\n" if after is None else f"+++ b/{name}\n"
        diff += _hunks(file, before or b"", after or b"")
        digests[file] = _digest(before)
    return Patch(diff, digests)


def patched(patch: Patch, sources: Sources) -> dict[str, bytes | None]:
    """The new contents of its files, and None for one that it removes. They must be as they were when it was made."""
    for file, digest in patch.digests.items():
        if _digest(sources.get(file)) != digest:
            raise InputError(f"{file} has changed since the patch was made. Check the wrapper again for a new patch.")
    lines = _lines(patch.diff)[::-1]
    result: dict[str, bytes | None] = {}
    while lines:
        before, after = (lines.pop()[4:].rstrip("\t\n") for _ in range(2))
        file = (before if after == "/dev/null" else after)[2:]
        old = sources.get(file, b"")
        text = "".join(_applied(lines, _lines(old.decode(_encoding(old)))))
        result[file] = None if after == "/dev/null" else text.encode(_encoding(old))
    return result


def _applied(diff: list[str], old: list[str]) -> Iterator[str]:
    """Takes one file's hunks off the end of `diff`, which is reversed."""
    done = 0
    while diff and (hunk := _HUNK.match(diff[-1])):
        diff.pop()
        taken, given = int(hunk[2] or 1), int(hunk[3] or 1)
        start = int(hunk[1]) - bool(taken)
        yield from old[done:start]
        done = start + taken
        while taken or given:
            line = diff.pop()
            if diff and diff[-1].startswith("\\") and diff.pop():
                line = line[:-1]
            taken, given = taken - (line[0] != "+"), given - (line[0] != "-")
            if line[0] != "-":
                yield line[1:]
    yield from old[done:]


def _hunks(file: str, old: bytes, new: bytes) -> str:
    encoding = _encoding(old)
    if encoding == "utf-8" != _encoding(new):
        raise InputError(f"A patch cannot change {file!r} to a text that is not UTF-8.")
    before, after = _lines(old.decode(encoding)), _lines(new.decode(encoding))
    # A diff is handed on as UTF-8, so in another encoding only its ASCII lines are those of the file.
    for context in (3, 2, 1):
        lines = list(difflib.unified_diff(before, after, n=context))[2:]
        if encoding == "utf-8" or "".join(lines).isascii():
            break
    return "".join(line if line.endswith("\n") else line + _NO_NEWLINE for line in lines)


def _encoding(data: bytes) -> str:
    """Latin-1 gives back any bytes as they were."""
    try:
        data.decode()
    except UnicodeDecodeError:
        return "latin-1"
    return "utf-8"


def _lines(text: str) -> list[str]:
    """Only a line feed ends a line, as in Git."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _digest(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()
