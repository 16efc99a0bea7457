"""Reading files that people write: their text, and errors that name the key and offer the nearest right one."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from analysis.base.errors import InputError, nearest_hint

Model = TypeVar("Model", bound=BaseModel)

_FENCED = re.compile(r"\A(\s*)```\w* *(\n.*\n)```\s*\Z", re.DOTALL)
_BEFORE_VALUE = re.compile(r"(?m)^[ \xa0-]*(?:[\w.-]+[ \xa0]*[:=]\xa0*)?")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _forgive_spelling(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        fields = cls.model_fields
        return {key: _respelt(value, fields[key].annotation) if key in fields else value for key, value in data.items()}


def _respelt(value: object, annotation: object) -> object:
    """A keyword in capitals, or a whole number in quotes, has only one meaning."""
    if not isinstance(value, str):
        return value
    word = unicodedata.normalize("NFKC", value).strip().lower()
    if get_origin(annotation) is Literal:
        return next((choice for choice in get_args(annotation) if str(choice) == word), value)
    return int(word) if annotation is int and re.fullmatch("[0-9]{1,15}", word) else value


def read_by(reader: Callable[[Any], Any]) -> BeforeValidator:
    """Lets one of our own readers, which raise InputError, check a field."""

    def read(value: object) -> object:
        try:
            return reader(value)
        except InputError as error:
            raise ValueError(str(error)) from None

    return BeforeValidator(read)


def read_text(file: Path) -> str:
    """The file's text, however an editor on Windows may have saved it."""
    try:
        data = file.read_bytes()
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}. Check its path and permissions.") from None
    return with_plain_spaces(decoded(data))


def with_plain_spaces(text: str) -> str:
    """YAML or TOML copied from a web page has no-break spaces in its indentation and around its keys."""
    return _BEFORE_VALUE.sub(lambda found: found[0].replace("\xa0", " "), text) if "\xa0" in text else text


def decoded(data: bytes) -> str:
    from analysis.dom.html_parser import decode_file

    # Old Windows programs end a file with Ctrl-Z.
    text = re.sub("\r\r\n|\r\n?", "\n", decode_file(data)).lstrip("\ufeff").removesuffix("\x1a")
    return _FENCED.sub(r"\1\2", text)  # As it was copied from Markdown.


def validated(model: type[Model], data: object, source: object) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        problems = [_explain(model, error) for error in failure.errors()]
        raise InputError("\n".join(f"{source}: {problem}" for problem in problems)) from None


def _explain(model: type[BaseModel], error: ErrorDetails) -> str:
    key = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in error["loc"]).lstrip(".")
    key = key or "the file"
    if error["type"] == "extra_forbidden":
        return f"{key} is not a known key.{_key_hint(model, error['loc'])}"
    if error["type"] == "missing":
        return f"{key} is missing. Add it."
    if error["type"] == "string_pattern_mismatch":
        return f"{key} holds a character that it cannot. Give plain ASCII, with no space at the start."
    if error["type"] == "value_error":
        return f"{key}: {error['ctx']['error']}"
    if error["type"] in ("model_type", "dict_type"):
        return f"{key} should be a section of keys and values."
    if error["type"] == "tuple_type":
        return f"{key} should be a list, in square brackets."
    choices = re.findall(r"'([^']*)'", error["ctx"]["expected"]) if error["type"] == "literal_error" else []
    # The wrong value is not repeated: it may be a secret.
    return f"{key} {error['msg'].removeprefix('Input ')}.{nearest_hint(str(error['input']), choices)}"


def _key_hint(model: type[BaseModel], location: tuple[int | str, ...]) -> str:
    section = model
    for step in location[:-1]:
        if step in section.model_fields:
            section = next(_models_in(section.model_fields[str(step)].annotation), section)
    wrong = str(location[-1])
    for name, field in model.model_fields.items():
        if any(wrong in inner.model_fields for inner in _models_in(field.annotation)):
            return f" It belongs under {name}."
    if wrong in model.model_fields and len(location) > 1:
        return " It belongs at the top of the file, above the sections."
    return nearest_hint(wrong.lower(), section.model_fields) or f" The keys are {', '.join(section.model_fields)}."


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    elif get_origin(annotation) is not Literal:
        for argument in get_args(annotation):
            yield from _models_in(argument)
