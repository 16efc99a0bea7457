"""Reads and edits a wrapper's YAML file. The file is the authority, so edits go to it, and keep its comments."""

import fcntl
import io
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator
from pydantic import Field as Constraint
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.util import load_yaml_guess_indent

from analysis.base.errors import InputError
from analysis.base.plain_text import one_line
from monitor.base.whole_files import write_whole
from monitor.config.validation import Section, read_text
from monitor.config.yaml_limits import check_size

SCHEMA_VERSION = 1
FILES_KEPT_PARSED = 20_000
# About two thousand fields.
_ADDED_BY_ALIASES = 100_000
_EDIT_ATTEMPTS = 3


def _as_text(value: object) -> object:
    """Return a number as text, since YAML reads 2025 as a number."""
    return str(value) if type(value) in (int, float) else value


def _as_list(value: object) -> object:
    return [] if value is None else [value] if isinstance(value, str | int) else value


Text = Annotated[str, BeforeValidator(_as_text), Constraint(min_length=1, max_length=5_000)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_as_list)]


class Expect(Section):
    """The user's own rules for the items."""

    min_items: Annotated[int, Constraint(ge=0)] = 0
    required: Texts = ()
    schema_file: Text | None = Constraint(None, alias="schema")


def read_yaml(text: str, file: Path) -> Any:
    return parsed_by(text, file, YAML(typ="safe", pure=True))


def with_settings(text: str, file: Path, settings: Mapping[str, Any]) -> str:
    """Return the file's text with those top-level keys set, and without those that are None."""
    editor = editor_for(text)
    if not isinstance(document := parsed_by(text, file, editor) or {}, dict):
        raise InputError(f"{file} is not a wrapper's file. Give the name of one, or a new name.")
    for key, value in settings.items():
        if value is None:
            document.pop(key, None)
        else:
            document[key] = value
    return dumped_by(editor, document)


def new_wrapper_text(settings: dict[str, Any]) -> str:
    return dumped_by(
        editor_for(""), {"version": SCHEMA_VERSION} | {key: value for key, value in settings.items() if value}
    )


def edit_file(file: Path, change: Callable[[str], str]) -> None:
    """Make the change to the text as it is now, and again if an editor saves the file meanwhile."""
    with _locked(file.resolve().parent):
        for _ in range(_EDIT_ATTEMPTS):
            text = read_text(file)
            if write_file(file, change(text), replacing=text):
                return
    raise InputError(f"{file} keeps changing, so nothing was written. Try again when it has been saved.")


def write_file(file: Path, text: str, replacing: str | None = None) -> bool:
    """Write the file whole, with the line endings that it had. Return False if its text is no longer `replacing`."""
    if file.exists() and b"\r\n" in file.read_bytes():
        text = text.replace("\n", "\r\n")
    return write_whole({file: text.encode()}, lambda: replacing is None or read_text(file) == replacing)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep our own writers apart. The lock is on the folder, because the file is replaced."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems have no such locks.
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


def parsed_by(text: str, file: Path, reader: YAML) -> Any:
    try:
        check_size(text, file, "Write the fields out.", _ADDED_BY_ALIASES)
        return reader.load(text)
    except (YAMLError, ValueError, TypeError, RecursionError, AssertionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = one_line(str(getattr(error, "problem", None) or error), 200)
        where = f", line {mark.line + 1}" if mark else ""
        raise InputError(
            f"{file}{where} is not valid YAML: {cause}. Indent with spaces, and put selectors in quotes."
        ) from None


def editor_for(text: str) -> YAML:
    editor = YAML()
    editor.preserve_quotes, editor.width = True, 10_000
    nested = re.search(r"(?m)^fields:.*\n(?:\s*(?:#.*)?\n)*( +)\S", text)
    _, indent, offset = load_yaml_guess_indent(text) if re.search(r"(?m)^\s*- ", text) else (None, 4, 2)
    editor.indent(mapping=len(nested[1]) if nested else 2, sequence=indent or 4, offset=offset or 0)
    return editor


def dumped_by(editor: YAML, document: Any) -> str:
    out = io.StringIO()
    editor.dump(document, out)
    return out.getvalue()
