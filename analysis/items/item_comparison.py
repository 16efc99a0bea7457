"""Holds one output of a scraper against another, value by value, which tells more than the counts that are kept."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import combinations, islice
from typing import Any

from analysis.extraction.other_values import has_another_size
from analysis.items.item_expectation import ItemExpectation
from analysis.items.output import Item, ScraperOutput
from analysis.items.problems import ItemProblem, Symptom

Values = dict[str, list[str]]  # By field, in lower case, with nothing but words.

_WORD = re.compile(r"\w+")
_SAME = 0.9
_FAR_LESS = 0.8
_TELLING_LENGTH = 12
_MOST_VALUES = 300
_FEWEST_ROWS = 10


def values_by_field(items: list[Item]) -> Values:
    found: Values = {}
    for name, value in _leaves(items, ""):
        if words := words_of(str(value)) or str(value).strip():
            found.setdefault(name, []).append(words)
    return found


def words_of(text: str) -> str:
    return " ".join(_WORD.findall(text.lower()))


def likeness(one: list[str], other: list[str]) -> float:
    """From 0 to 1, how far the two have the same words."""
    first, second = (Counter(" ".join(values).split()) for values in (one, other))
    return 2 * (first & second).total() / (first.total() + second.total()) if first or second else 1.0


def field_fed_by(text: str, values: Values) -> str | None:
    """The field that has most nearly the words of a query's results."""
    words = [words_of(text)]
    best = max(values, key=lambda name: likeness(words, values[name]), default=None)
    return best if best and likeness(words, values[best]) >= 0.6 else None


def same_data(one: ScraperOutput, other: ScraperOutput, ignored: Collection[str]) -> bool:
    def kept(output: ScraperOutput) -> object:
        items = [{key: value for key, value in item.items() if key not in ignored} for item in output.items]
        return items, [request.sent for request in output.requests], output.failure and output.failure.message

    return kept(one) == kept(other)


def expected_after(old: ScraperOutput, old_text: str, new_text: str) -> ItemExpectation:
    """From one output. A page that has lost text can have lost as many items as that text would hold."""
    expectation = ItemExpectation().after(old)
    characters = sum(len(value) for values in values_by_field(old.items).values() for value in values)
    left = 1 - max(len(words_of(old_text)) - len(words_of(new_text)), 0) / max(characters, 1)
    return replace(expectation, items=replace(expectation.items, least=max(expectation.items.least * left, 1)))


def silent_problems(before: ScraperOutput, now: ScraperOutput, page_text: str) -> list[ItemProblem]:
    """What is wrong with an output whose counts alone are no cause for alarm."""
    old, new, text = values_by_field(before.items), values_by_field(now.items), f" {words_of(page_text)} "
    problems = list(islice(_rows_passed_over(before, now), 1))
    for name in (name for name in old if name in new) if len(before.items) == len(now.items) == 1 else ():
        share = _share_given(_pieces(before.items, name), new[name], text)
        if share is not None and 0 < share < 0.5 and len(" ".join(new[name])) < len(" ".join(old[name])) / 2:
            problems.append(ItemProblem(name, Symptom.SIZE, "it lacks most of what the page still has", 1 / len(old)))
    return problems


def _rows_passed_over(before: ScraperOutput, now: ScraperOutput) -> Iterator[ItemProblem]:
    """A query found about one element for each item, and now most of its elements give none."""
    had, has = len(before.items), len(now.items)
    if not before.trace or not now.trace or had < _FEWEST_ROWS or has >= had:
        return
    rows = [
        (one.stack, one.arguments)
        for one in before.trace.queries
        if len(one.calls) == 1 and had <= one.results < had / _FAR_LESS
    ]
    for query in now.trace.queries:
        if (query.stack, query.arguments) in rows and query.results > 3 * has + _FEWEST_ROWS:
            text = f"it finds {query.results:,} rows, and gives items for only {has:,}"
            yield ItemProblem(None, Symptom.FEW_ITEMS, text, 1 - has / query.results)


def doubt_about(before: list[Item], broken: list[Item], patched: list[Item], page_text: str) -> str | None:
    """Why a patch's items cannot be trusted, although they raise no alarm. It looks at the fields that changed."""
    old, unpatched, new = map(values_by_field, (before, broken, patched))
    text = f" {words_of(page_text)} "
    for name, values in old.items():
        if name not in new and "." not in name and len(values) >= len(before):
            return f"{name} is left empty"
        if new.get(name) != unpatched.get(name) and (doubt := _doubt(values, new.get(name, []), text)):
            return f"{name} {doubt}"
    for one, other in combinations([name for name in new if name in old or name in unpatched][:40], 2):
        is_changed = {one, other} <= old.keys() or any(new[name] != unpatched.get(name) for name in (one, other))
        were_alike = likeness(old.get(one, []), old.get(other, [])) + 0.2 >= _SAME
        if is_changed and not were_alike and likeness(new[one], new[other]) >= _SAME:
            return f"{one} and {other} have the same values"
    return None


def has_gained(before: list[Item], patched: list[Item]) -> bool:
    """Whether some field has far more in it, and none has much less."""
    old, new = (
        {name: len(" ".join(one)) for name, one in values_by_field(items).items()} for items in (before, patched)
    )
    is_kept = all(new.get(name, 0) >= _SAME * length for name, length in old.items())
    return is_kept and any(old.get(name, 0) < _FAR_LESS * length for name, length in new.items())


def has_regained(good: list[Item], broken: list[Item], patched: list[Item]) -> bool:
    """Tell whether each field that a patch changes had left its old values, or their size, and is back at them."""
    old, wrong, new = (_texts_by_field(items) for items in (good, broken, patched))
    changed = [name for name in old if wrong.get(name) != new.get(name)]

    def is_back(old: list[str], wrong: list[str], new: list[str]) -> bool:
        is_resized = has_another_size(old, wrong) and not has_another_size(old, new)
        return is_resized or likeness(old, new) >= likeness(old, wrong) + 0.5

    # If most of them have, it has read a newer record, and the patch would tie it to the old one.
    is_few = 0 < len(changed) <= len(old) / 2
    return is_few and all(is_back(old[name], wrong.get(name, []), new.get(name, [])) for name in changed)


def _texts_by_field(items: list[Item]) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    for name, value in _leaves(items, ""):
        texts.setdefault(name, []).append(str(value).strip())
    return texts


def _doubt(old: list[str], new: list[str], page_text: str) -> str | None:
    if (
        len(set(old)) > max(2, len(old) / 2)
        and len(new) > 2
        and 2 * len(set(new)) / len(new) < len(set(old)) / len(old)
    ):
        return "repeats its values"
    share = _share_given(old, new, page_text)
    return "lacks old values that are still in the page" if share is not None and share < 0.7 else None


def _share_given(old: list[str], new: list[str], page_text: str) -> float | None:
    """Of the old values. None unless the page still has nearly all, since in a list they can have moved anywhere."""
    telling = [value for value in old[:_MOST_VALUES] if len(value) >= _TELLING_LENGTH]
    stayed, given = [value for value in telling if f" {value} " in page_text], " ".join(new)
    if not stayed or len(stayed) < 0.8 * len(telling):
        return None
    return sum(len(value) for value in stayed if value in given) / sum(map(len, stayed))


def _pieces(items: list[Item], field: str) -> list[str]:
    """A text of several lines was joined from as many elements."""
    return [words_of(line) for name, value in _leaves(items, "") if name == field for line in str(value).splitlines()]


def _leaves(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(inner, name)
    elif value is not None:
        yield name, value
