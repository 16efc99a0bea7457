"""A wrapper's YAML file. The file is the authority, so edits go to it, and keep its comments."""

import fcntl
import io
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator
from pydantic import Field as Constraint
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import SingleQuotedScalarString
from ruamel.yaml.util import load_yaml_guess_indent

from analysis.base.errors import InputError
from analysis.base.plain_text import one_line
from analysis.extraction.engines import EngineName
from analysis.extraction.json_values import PREFIX, jmespath_in
from analysis.selector_files.definition import Field, Wrapper
from analysis.selector_files.extractor import check_field
from monitor.base.whole_files import write_whole
from monitor.config.validation import Section, read_text, validated
from monitor.config.yaml_limits import check_size
from monitor.scrapers.scraper import ScraperKind

SCHEMA_VERSION = 1
_FIELD_NAME = re.compile(r"[^\s.]([^.\x00-\x1f]{0,98}[^\s.])?")
_DEEPEST_NESTING = 8
# About two thousand fields.
_ADDED_BY_ALIASES = 100_000
_EDIT_ATTEMPTS = 3


def _as_text(value: object) -> object:
    """YAML reads 2025 as a number."""
    return str(value) if type(value) in (int, float) else value


def _as_list(value: object) -> object:
    return [] if value is None else [value] if isinstance(value, str | int) else value


def _as_fields(value: object) -> object:
    if not isinstance(value, dict):
        return value
    return {str(name): {"selector": inner} if isinstance(inner, str | None) else inner for name, inner in value.items()}


Text = Annotated[str, BeforeValidator(_as_text), Constraint(min_length=1, max_length=5_000)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_as_list)]


class _FieldFile(Section):
    selector: Text | None = None
    regex: Text | None = None
    jmespath: Text | None = None
    optional: bool = False
    fields: Annotated[dict[str, "_FieldFile"], BeforeValidator(_as_fields)] = {}  # noqa: RUF012 - pydantic copies it


class _WrapperFile(Section):
    version: Literal[1] = 1
    name: Annotated[Text, Constraint(max_length=100)] | None = None
    owner: Text | None = None
    engine: EngineName = "parsel"
    pages: Texts = ()
    tags: Texts = ()
    urls: Texts = ()
    namespaces: dict[Annotated[str, Constraint(pattern=r"^[A-Za-z_][\w.-]*$")], Text] = {}  # noqa: RUF012
    fields: Annotated[dict[str, _FieldFile], BeforeValidator(_as_fields), Constraint(min_length=1)]


def load_wrapper(file: Path) -> Wrapper:
    return parse_wrapper(read_text(file), file)


@lru_cache(maxsize=512)
def parse_wrapper(text: str, file: Path) -> Wrapper:
    data = read_yaml(text, file)
    if isinstance(data, dict) and (code := [kind for kind in ScraperKind if kind in data]):
        raise InputError(
            f"{file} names code in `{code[0]}`, which is not run until `domdrift wrapper add` has registered it."
        )
    if data is None:
        raise InputError(f"{file} is empty. Give it `fields`, each a name and a selector.")
    if isinstance(data, dict) and isinstance(version := data.get("version"), int) and version > SCHEMA_VERSION:
        raise InputError(
            f"{file} has version {version}, and this domdrift reads up to {SCHEMA_VERSION}. Upgrade domdrift."
        )
    if (
        re.search(r"(?m)^\s*[\w-]+: +#[\w-]\S*\s*$", text)
        and isinstance(data, dict)
        and "None" in repr(data.get("fields"))
    ):
        raise InputError(f"{file}: YAML reads a selector that begins with # as a comment. Put it in quotes.")
    read = validated(_WrapperFile, data, file)
    fields = _fields(read.fields, "", file)
    attached, namespaces = (read.pages, read.tags, read.urls), tuple(read.namespaces.items())
    wrapper = Wrapper(one_line(read.name or file.stem), fields, read.engine, read.owner, *attached, namespaces)
    for field in wrapper.walk():
        try:
            check_field(field, wrapper.engine)
        except InputError as error:
            raise InputError(f"{file}: {field.path}: {error}") from None
    return wrapper


def read_yaml(text: str, file: Path) -> Any:
    return _parsed(text, file, YAML(typ="safe", pure=True))


def with_settings(text: str, file: Path, settings: Mapping[str, Any]) -> str:
    """The file's text with those top-level keys set, and without those that are None."""
    editor = _editor(text)
    if not isinstance(document := _parsed(text, file, editor) or {}, dict):
        raise InputError(f"{file} is not a wrapper's file. Give the name of one, or a new name.")
    for key, value in settings.items():
        if value is None:
            document.pop(key, None)
        else:
            document[key] = value
    return _dumped(editor, document)


def new_wrapper_text(settings: dict[str, Any]) -> str:
    return _dumped(_editor(""), {"version": SCHEMA_VERSION} | {key: value for key, value in settings.items() if value})


def with_field(text: str, file: Path, path: str, changes: dict[str, Any]) -> str:
    """The file's text with the field added or changed. It has been checked."""
    editor = _editor(text)
    holder = document = _parsed(text, file, editor)
    *outer, name = path.split(".")
    for step in outer:
        if (known := _key_in(holder.get("fields") or {}, step)) is None:
            raise InputError(f"{file} has no field {step!r} for {path!r} to be nested in. Add that one first.")
        holder = _opened(holder["fields"], known)
    holder["fields"] = fields = holder.get("fields") or {}
    key = _key_in(fields, name) or name
    if (expression := jmespath_in(changes.get("selector") or "")) and not jmespath_in(_written_selector(fields, key)):
        changes = {"jmespath": expression} | {step: value for step, value in changes.items() if step != "selector"}
        if "jmespath" not in _opened(fields, key):
            _opened(fields, key).pop("selector", None)
    quoted = {
        step: SingleQuotedScalarString(value) if isinstance(value, str) else value for step, value in changes.items()
    }
    if list(quoted) == ["selector"] and not isinstance(fields.get(key), dict):
        fields[key] = quoted["selector"]
    else:
        _opened(fields, key).update(quoted)
    edited = _dumped(editor, document)
    parse_wrapper(edited, file)
    return edited


def with_repairs(text: str, file: Path, tried: Wrapper, selectors: Mapping[str, str]) -> str:
    """The text with those selectors and no other change. `tried` is the wrapper that they were found for."""
    wanted = parse_wrapper(text, file)
    if _steps(wanted, selectors) != _steps(tried, selectors):
        raise InputError(f"{file} was edited meanwhile, so nothing was written. See how its fields stand now.")
    for path, selector in selectors.items():
        text, wanted = with_field(text, file, path, {"selector": selector}), wanted.with_selector(path, selector)
    if parse_wrapper(text, file) != wanted:
        raise InputError(
            f"{file} shares that field with another through a YAML alias, so nothing was written."
            " Write the field out, or copy the selector into it."
        )
    return text


def edit_file(file: Path, change: Callable[[str], str]) -> None:
    """The change is made to the text as it is now, and made again if an editor saves the file meanwhile."""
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
    """Keeps our own writers apart. The lock is on the folder, because the file is replaced."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems have no such locks.
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


def _steps(wrapper: Wrapper, paths: Mapping[str, str]) -> dict[str, str]:
    return {field.path: wrapper.key_of(field) for field in wrapper.walk() if field.path in paths}


def _fields(read: dict[str, _FieldFile], prefix: str, file: Path) -> tuple[Field, ...]:
    if prefix.count(".") > _DEEPEST_NESTING:
        raise InputError(f"{file}: fields are nested more than {_DEEPEST_NESTING} deep. Flatten them.")
    for name, one in read.items():
        if not one.selector and not one.jmespath:
            raise InputError(f"{file}: {prefix}{name} has no selector. Give it one, or for JSON a `jmespath`.")
        if not _FIELD_NAME.fullmatch(name):
            raise InputError(f"{file}: {name!r} cannot be a field's name. Give up to 100 characters, with no dots.")
    return tuple(
        Field(
            prefix + name,
            f.selector.strip() if f.selector else PREFIX + (f.jmespath or "").strip(),
            f.regex,
            f.jmespath if f.selector else None,
            f.optional,
            _fields(f.fields, f"{prefix}{name}.", file),
        )
        for name, f in read.items()
    )


def _parsed(text: str, file: Path, reader: YAML) -> Any:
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


def _editor(text: str) -> YAML:
    editor = YAML()
    editor.preserve_quotes, editor.width = True, 10_000
    nested = re.search(r"(?m)^fields:.*\n(?:\s*(?:#.*)?\n)*( +)\S", text)
    _, indent, offset = load_yaml_guess_indent(text) if re.search(r"(?m)^\s*- ", text) else (None, 4, 2)
    editor.indent(mapping=len(nested[1]) if nested else 2, sequence=indent or 4, offset=offset or 0)
    return editor


def _dumped(editor: YAML, document: Any) -> str:
    out = io.StringIO()
    editor.dump(document, out)
    return out.getvalue()


def _written_selector(fields: dict[Any, Any], key: Any) -> str:
    written = fields.get(key)
    return str((written.get("selector") if isinstance(written, dict) else written) or "")


def _key_in(fields: dict[Any, Any], name: str) -> Any:
    return next((key for key in fields if str(key) == name), None)


def _opened(fields: dict[Any, Any], key: Any) -> Any:
    """The field in its long form, with a key for each step."""
    if not isinstance(fields.get(key), dict):
        fields[key] = {"selector": fields[key]} if fields.get(key) else {}
    return fields[key]
