"""Judges the lists that a file of selectors gives, each as a function's items are judged."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice

from analysis.items.field_readings import ReadingExpectation
from analysis.items.item_checks import judge_items
from analysis.items.item_expectation import ItemExpectation
from analysis.items.item_profile import MOST_FIELDS, ItemProfile
from analysis.items.output import ScraperOutput
from analysis.items.problems import ItemProblem, Sign, Symptom
from analysis.items.same_records import signs_in_same_records
from analysis.items.value_checks import signs_of_other_fields
from analysis.items.value_expectation import SEVERAL

Lists = dict[str, ItemExpectation]  # By the name of the field that gives each.

_NOTHING = ItemExpectation()
_OF_A_WHOLE_LIST = (Symptom.NO_ITEMS, Symptom.FEW_ITEMS, Symptom.REPEATS)


def list_problems(usual: Lists, output: ScraperOutput) -> Iterator[ItemProblem]:
    """Yield the problems of all the lists. That of a list as a whole is told of the field that gives it."""
    together = _side_by_side(output)
    for name, listed in output.lists.items():
        share = len(listed.readings) / len(output.readings)
        problems = judge_items(usual.get(name, _NOTHING), listed)
        if not problems and (sign := next(_signs_beside(name, usual, output, together), None)):
            problems = [ItemProblem(name, sign.symptom, sign.text, sign.lost)]
        if any(problem.field for problem in problems):  # Rows come again when a field no longer tells them apart.
            problems = [problem for problem in problems if problem.field or problem.symptom is not Symptom.REPEATS]
        broken = [problem.field or name for problem in problems]
        for problem in problems:
            path = problem.field or name
            # The fields of rows that are wrong can hardly stand where they used to.
            if not (problem.symptom.is_of_a_place and any(path.startswith(f"{outer}.") for outer in broken)):
                yield replace(problem, field=path, lost=round(problem.lost * share, 3))


def with_twins(usual: Lists, output: ScraperOutput) -> Lists:
    """Return the lists with a note of those that have the same values as each other in that good output."""
    together, noted = _side_by_side(output), dict(usual)
    for name in together.fields:
        if (twins := together.twins_of(name)) and (known := usual.get(name, _NOTHING).fields.get(name)):
            noted[name] = replace(usual[name], fields={name: replace(known, values=known.values.with_twins(twins))})
    return noted


def _signs_beside(name: str, usual: Lists, output: ScraperOutput, together: ItemProfile) -> Iterator[Sign]:
    """Yield what the other lists show of one, as the other fields of an item would."""
    known = {
        other: usual[other].fields[other] for other in together.fields if other in usual.get(other, _NOTHING).fields
    }
    if name not in known:
        return
    signs = signs_of_other_fields(name, {other: field.values for other, field in known.items()}, together)
    yield from (sign for sign in signs if sign.is_strong)
    yield from signs_in_same_records(name, known, together, None)
    count, numbers = output.readings[name].count, known[name].reading.numbers
    for other, field in known.items():
        theirs = output.readings[other].count
        had_as_many = (field.reading.numbers.least, field.reading.numbers.most) == (numbers.least, numbers.most)
        if had_as_many and min(theirs, numbers.least) >= SEVERAL and count == 2 * theirs > numbers.most:
            text = f"it gives {count:,} values for the {theirs:,} of {other}, and used to give as many"
            yield Sign(Symptom.MANY, text, 0.5)


def _side_by_side(output: ScraperOutput) -> ItemProfile:
    """Return one profile of the lists that have values and no nested fields. It has as many as an item may."""
    profiles = {name: listed.profile.fields.get(name) for name, listed in islice(output.lists.items(), MOST_FIELDS)}
    return ItemProfile(len(output.items), {name: own for name, own in profiles.items() if own and own.texts}, Counter())


def problems_of_list(name: str, problems: Collection[ItemProblem]) -> list[ItemProblem]:
    """Return those of one list, as `judge_items` gave them."""
    own = [problem for problem in problems if list_of(problem.field or "") == name]
    return [
        replace(problem, field=None) if problem.field == name and problem.symptom in _OF_A_WHOLE_LIST else problem
        for problem in own
    ]


def list_of(path: str) -> str:
    return path.partition(".")[0]


def with_fields_of(usual: Lists, learned: Lists, paths: Collection[str]) -> Lists:
    """Return the lists with what was `learned` of those fields in the place of what was known of them."""
    merged = dict(usual)
    for path in paths:
        name = list_of(path)
        theirs = learned.get(name, _NOTHING)
        if name in paths or name not in usual:
            merged[name] = theirs
            continue
        fields = {other: known for other, known in merged[name].fields.items() if other != path}
        if path in theirs.fields:
            fields[path] = theirs.fields[path]
        merged[name] = replace(merged[name], fields=fields)
    return merged


def without_settings(usual: Lists, paths: Collection[str]) -> Lists:
    """Return the lists with no memory of the markup and the labels at those fields."""

    def unsettled(expectation: ItemExpectation) -> ItemExpectation:
        fields = dict(expectation.fields)
        for path in fields.keys() & paths:
            fields[path] = replace(fields[path], reading=ReadingExpectation(fields[path].reading.numbers))
        return replace(expectation, fields=fields)

    return {name: unsettled(expectation) for name, expectation in usual.items()}
