"""The fields in a file of selectors: reading them, checking them and changing them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator
from pydantic import Field as Constraint
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import SingleQuotedScalarString

from analysis.base.errors import InputError
from analysis.base.plain_text import one_line
from analysis.extraction.engines import EngineName
from analysis.extraction.json_values import PREFIX, jmespath_in
from analysis.selector_files.definition import Field, SelectorFile
from analysis.selector_files.extractor import check_field
from monitor.config.validation import Section, read_text, validated
from monitor.scrapers.scraper import CODE_KINDS
from monitor.wrappers.yaml_files import (
    FILES_KEPT_PARSED,
    SCHEMA_VERSION,
    Expect,
    Text,
    Texts,
    dumped_by,
    editor_for,
    parsed_by,
    read_yaml,
)

_FIELD_NAME = re.compile(r"[^\s.]([^.\x00-\x1f]{0,98}[^\s.])?")
_DEEPEST_NESTING = 8


def _as_fields(value: object) -> object:
    if not isinstance(value, dict):
        return value
    return {str(name): {"selector": inner} if isinstance(inner, str | None) else inner for name, inner in value.items()}


class _FieldFile(Section):
    selector: Text | None = None
    regex: Text | None = None
    jmespath: Text | None = None
    optional: bool = False
    fields: Annotated[dict[str, "_FieldFile"], BeforeValidator(_as_fields)] = {}  # noqa: RUF012 - pydantic copies it


class _SelectorsFile(Section):
    version: Literal[1] = 1
    name: Annotated[Text, Constraint(max_length=100)] | None = None
    owner: Text | None = None
    engine: EngineName = "parsel"
    pages: Texts = ()
    tags: Texts = ()
    urls: Texts = ()
    expect: Expect | None = None
    namespaces: dict[Annotated[str, Constraint(pattern=r"^[A-Za-z_][\w.-]*$")], Text] = {}  # noqa: RUF012
    fields: Annotated[dict[str, _FieldFile], BeforeValidator(_as_fields), Constraint(min_length=1)]


def load_selectors(file: Path) -> SelectorFile:
    return parse_selectors(read_text(file), file)


@lru_cache(maxsize=FILES_KEPT_PARSED)
def parse_selectors(text: str, file: Path) -> SelectorFile:
    data = read_yaml(text, file)
    if isinstance(data, dict) and (code := [kind for kind in CODE_KINDS if kind in data]):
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
    read = validated(_SelectorsFile, data, file)
    fields = _fields(read.fields, "", file)
    selectors = SelectorFile(one_line(read.name or file.stem), fields, read.engine, tuple(read.namespaces.items()))
    for field in selectors.walk():
        try:
            check_field(field, selectors.engine)
        except InputError as error:
            raise InputError(f"{file}: {field.path}: {error}") from None
    return selectors


def line_of(text: str, file: Path, path: str) -> int:
    """Return the number of the line on which that field is named."""
    holder, line = parsed_by(text, file, YAML()), 0
    for name in path.split("."):
        fields = holder["fields"]
        key = _key_in(fields, name)
        with suppress(KeyError, TypeError):  # It was merged in from another place.
            line = fields.lc.key(key)[0]
        holder = fields[key]
    return line + 1


def with_field(text: str, file: Path, path: str, changes: dict[str, Any]) -> str:
    """Return the file's text with the field added or changed, once that has been checked."""
    editor = editor_for(text)
    holder = document = parsed_by(text, file, editor)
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
    edited = dumped_by(editor, document)
    parse_selectors(edited, file)
    return edited


def with_repairs(text: str, file: Path, tried: SelectorFile, selectors: Mapping[str, str]) -> str:
    """Return the text with those selectors and no other change. `tried` is the wrapper that they were found for."""
    wanted = parse_selectors(text, file)
    if _steps(wanted, selectors) != _steps(tried, selectors):
        raise InputError(f"{file} was edited meanwhile, so nothing was written. See how its fields stand now.")
    for path, selector in selectors.items():
        text, wanted = with_field(text, file, path, {"selector": selector}), wanted.with_selector(path, selector)
    if parse_selectors(text, file) != wanted:
        raise InputError(
            f"{file} shares that field with another through a YAML alias, so nothing was written."
            " Write the field out, or copy the selector into it."
        )
    return text


def _steps(selectors: SelectorFile, paths: Mapping[str, str]) -> dict[str, str]:
    return {field.path: selectors.key_of(field) for field in selectors.walk() if field.path in paths}


def _fields(read: dict[str, _FieldFile], prefix: str, file: Path) -> tuple[Field, ...]:
    if prefix.count(".") > _DEEPEST_NESTING:
        raise InputError(f"{file}: fields are nested more than {_DEEPEST_NESTING} deep. Flatten them.")
    for name, written in read.items():
        if not written.selector and not written.jmespath:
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


def _written_selector(fields: dict[Any, Any], key: Any) -> str:
    written = fields.get(key)
    return str((written.get("selector") if isinstance(written, dict) else written) or "")


def _key_in(fields: dict[Any, Any], name: str) -> Any:
    return next((key for key in fields if str(key) == name), None)


def _opened(fields: dict[Any, Any], key: Any) -> Any:
    """Return the field in its long form, with a key for each step."""
    if not isinstance(fields.get(key), dict):
        fields[key] = {"selector": fields[key]} if fields.get(key) else {}
    return fields[key]
