"""The rules that a user has written for a scraper's items. They hold from the first run, and are never learned away."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from analysis.base.errors import InputError
from analysis.base.plain_text import counted, one_line
from analysis.items.output import Item
from analysis.items.problems import ItemProblem, Symptom

_MOST_VALIDATED = 5_000


@dataclass(frozen=True)
class UserRules:
    min_items: int = 0
    required: tuple[str, ...] = ()  # A nested key is named as in "seller.name".
    schema: dict[str, Any] | None = None  # A JSON Schema for one item.


@lru_cache(maxsize=64)
def read_schema(text: str, name: str) -> dict[str, Any]:
    """Return the JSON Schema in the text of that file. Raises InputError if it is none."""
    from jsonschema import SchemaError

    try:
        schema = json.loads(text)
        if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
            raise InputError(f"{name} is not a JSON Schema. It should be an object that describes one item.")
        _validator_class(schema).check_schema(schema)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not JSON: {error}. Mend it.") from None
    except SchemaError as error:
        raise InputError(f"{name} is not a JSON Schema: {one_line(error.message, 200)}. Mend it.") from None
    return schema


def rule_problems(rules: UserRules, items: list[Item]) -> list[ItemProblem]:
    """Return the rules that those items break."""
    problems = []
    count = sum(_has_value(item, "") for item in items)
    if count < rules.min_items:
        text = f"it gives {counted(count, 'item')}, and `min_items` is {rules.min_items:,}"
        problems.append(ItemProblem(None, Symptom.RULE, text, round(1 - count / rules.min_items, 3)))
    for name in rules.required:
        if lacking := sum(not _has_value(item, name) for item in items):
            text = f"it is `required`, and has no value in {lacking:,} of {counted(len(items), 'item')}"
            problems.append(ItemProblem(name, Symptom.RULE, text, _share_of_data(lacking, items)))
    if rules.schema is not None:
        problems += _schema_problems(rules.schema, items[:_MOST_VALIDATED])
    return problems


def _has_value(value: Any, name: str) -> bool:
    """Tell whether there is a value under that dotted name, or with no name, any value at all."""
    if isinstance(value, list):
        has_values = [_has_value(entry, name) for entry in value]
        return any(has_values) and (all(has_values) or not name)
    if not isinstance(value, dict):
        return not name and value is not None and bool(str(value).strip())
    if not name:
        return any(_has_value(inner, "") for inner in value.values())
    key, _, rest = (name, "", "") if name in value else name.partition(".")
    return _has_value(value.get(key), rest)


def _schema_problems(schema: dict[str, Any], items: list[Item]) -> Iterator[ItemProblem]:
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # With a registry of its own, it fetches nothing that a `$ref` names.
    validator = _validator_class(schema)(schema, registry=Registry())
    try:
        errors = [error for item in items if (error := best_match(validator.iter_errors(item)))]
    except (Unresolvable, RecursionError) as error:
        text = f"its `schema` has a `$ref` that leads nowhere inside that file: {one_line(str(error), 100)}"
        yield ItemProblem(None, Symptom.RULE, text, 0)
        return
    if errors:
        field = ".".join(step for step in errors[0].absolute_path if isinstance(step, str))
        text = f"its `schema` fails for {len(errors):,} of {counted(len(items), 'item')}: {errors[0].message}"
        lost = _share_of_data(len(errors), items)
        yield ItemProblem(one_line(field) or None, Symptom.RULE, one_line(text, 300), lost)


def _validator_class(schema: dict[str, Any]) -> Any:
    from jsonschema.validators import Draft202012Validator, validator_for

    return validator_for(schema, default=Draft202012Validator)


def _share_of_data(values: int, items: list[Item]) -> float:
    return round(values / max(sum(map(len, items)), values), 3)
