"""Whether a scraper's output falls short of what it gave before, and how much data that loses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from analysis.base.plain_text import counted, one_line
from analysis.extraction.value_types import WORDS, shape_of
from analysis.items.amounts import SETTLED, Range
from analysis.items.item_expectation import FieldExpectation, ItemExpectation
from analysis.items.item_profile import FieldProfile, ItemProfile, profile_of
from analysis.items.output import ScraperOutput

__all__ = ["ItemExpectation", "ItemProblem", "Symptom", "data_lost", "judge_items", "learned_from"]

# How many times smaller or larger a number must be: with little history, and once its range is known.
_FEWER_ITEMS = (6, 2.5)
_FEWER_REQUESTS = (6, 4)
_FEWER_ENTRIES = (6, 3)
_SHORTER = (10, 5)
_LONGER = (12, 6)
# Smaller differences than these are ordinary, whatever their ratio.
_ITEMS_MISSED = 5
_CHARACTERS_MISSED = 80
_CHARACTERS_GAINED = 300
_RARE_SHAPE = 0.03
_LATEST_OUTPUTS = 10


class Symptom(StrEnum):
    """The values are stored."""

    FAILURE = "failure"
    NO_ITEMS = "no_items"
    FEW_ITEMS = "few_items"
    NO_REQUESTS = "no_requests"
    FEW_REQUESTS = "few_requests"
    DROPPED = "dropped"
    MISSING = "missing"
    FILL_RATE = "fill_rate"
    SHAPE = "shape"
    SIZE = "size"
    LENGTH = "length"


@dataclass(frozen=True)
class ItemProblem:
    field: str | None  # None for the output as a whole.
    symptom: Symptom
    text: str  # About the scraper, or else the field: "it gives no items, and used to give 20".
    lost: float  # The share of the data, from 0 to 1.
    callback: str | None = None  # A spider's, in which it shows.


def judge_items(expectation: ItemExpectation, output: ScraperOutput) -> list[ItemProblem]:
    """The worst comes first."""
    now = profile_of(output)
    if output.failure:
        kept = now.items / expectation.items.most if expectation.items.seen else 0
        return [ItemProblem(None, Symptom.FAILURE, output.failure.message, round(max(1 - kept, 0.1), 3))]
    problems = [*_item_problems(expectation, now), *_request_problems(expectation, now)]
    problems += _field_problems(expectation, now)
    return sorted(problems, key=lambda problem: -problem.lost)


def data_lost(problems: Sequence[ItemProblem]) -> float:
    """The share of the page's data. Fields' losses add up, and apply to the items that are left."""
    kept = 1 - min(1, sum(problem.lost for problem in problems if problem.field is not None))
    for problem in problems:
        if problem.field is None:
            kept *= 1 - problem.lost
    return round(1 - kept, 3)


def learned_from(outputs: Sequence[ScraperOutput]) -> ItemExpectation:
    """From one scraper's outputs on a page's history, oldest first, of which nobody has said which are good.

    A lack that came to an end by itself is normal. One at the start is from before the layout that the scraper was
    written for, and one at the end is a break, so neither is learned.
    """
    usable = [output for output in outputs if not output.failure]
    with_data = [index for index, output in enumerate(usable) if output.items or output.requests]
    if with_data:
        best = max(reversed(with_data[-_LATEST_OUTPUTS:]), key=lambda index: _richness(usable[index]))
        usable = usable[best + 1 - _good_stretch(usable[best::-1]) :]
        usable = usable[: _good_stretch(usable)]
    expectation = ItemExpectation()
    for output in usable:
        expectation = expectation.after(output)
    return expectation


def _richness(output: ScraperOutput) -> int:
    now = profile_of(output)
    return len(now.requests) + sum(one.filled > 0 for one in now.fields.values())


def _good_stretch(outputs: Sequence[ScraperOutput]) -> int:
    """How many there are, up to the last good one."""
    expectation, learned, good = ItemExpectation(), 0, 0
    for index, output in enumerate(outputs):
        if not judge_items(expectation, output):
            good = index + 1
            for earlier in outputs[learned:good]:
                expectation = expectation.after(earlier)
            learned = good
    return good


def _item_problems(expectation: ItemExpectation, now: ItemProfile) -> Iterator[ItemProblem]:
    usual = expectation.items
    if not now.items:
        if expectation.presence.is_due:
            yield ItemProblem(None, Symptom.NO_ITEMS, f"it gives no items, and used to give {usual}", 1)
    # A list that is sometimes empty can be of any length on its way there.
    elif not expectation.presence.longest_absence and _is_far_fewer(usual, now.items, _FEWER_ITEMS):
        text = f"it gives {counted(now.items, 'item')}, and used to give {usual}"
        yield ItemProblem(None, Symptom.FEW_ITEMS, text, round(1 - now.items / usual.least, 3))


def _request_problems(expectation: ItemExpectation, now: ItemProfile) -> Iterator[ItemProblem]:
    gone = [name for name, usual in expectation.callbacks.items() if usual.is_due and name not in now.requests]
    # What lies behind a request is unknown, so each callback, and the page's own items, count the same.
    left = len(now.requests) + (now.items > 0)
    for place, name in enumerate(gone):
        text = f"it no longer leads to any request for {name}"
        yield ItemProblem(None, Symptom.NO_REQUESTS, text, round(1 / (left + len(gone) - place), 3))
    for name, number in now.requests.items():
        usual = expectation.requests.get(name, Range())
        if _is_far_fewer(usual, number, _FEWER_REQUESTS) and not expectation.callbacks[name].longest_absence:
            text = f"it leads to {counted(number, 'request')} for {name}, and used to lead to {usual}"
            yield ItemProblem(None, Symptom.FEW_REQUESTS, text, round((1 - number / usual.least) / left, 3))


def _field_problems(expectation: ItemExpectation, now: ItemProfile) -> Iterator[ItemProblem]:
    for name, usual in expectation.fields.items():
        if not (rows := now.rows_of(usual.parent)):
            continue
        profile = now.fields.get(name)
        if profile and profile.filled:
            found = _thinner(usual, profile, rows) or _reshaped(usual, profile) or _resized(usual, profile)
        else:
            found = None if profile is None and _has_data_as_keys(expectation, usual, now) else _missing(usual, rows)
        if found:
            symptom, text, share = found
            yield ItemProblem(name, symptom, text, round(share * _weight(expectation, usual), 3))


def _weight(expectation: ItemExpectation, usual: FieldExpectation) -> float:
    """The keys of an object have equal shares of it."""
    weight = 1.0
    for _ in expectation.fields:
        weight /= sum(other.parent == usual.parent for other in expectation.fields.values())
        if usual.parent is None or usual.parent not in expectation.fields:
            break
        usual = expectation.fields[usual.parent]
    return weight


def _has_data_as_keys(expectation: ItemExpectation, usual: FieldExpectation, now: ItemProfile) -> bool:
    """As in a table of specifications, whose keys come and go with the product."""
    return usual.parent is not None and any(
        one.parent == usual.parent and one.filled and name not in expectation.fields for name, one in now.fields.items()
    )


# With the share of the field's own data that is lost.
_Finding = tuple[Symptom, str, float] | None


def _missing(usual: FieldExpectation, rows: int) -> _Finding:
    if not usual.presence.is_due or usual.fill.may_miss(rows):
        return None
    return Symptom.MISSING, "it has no value" + (f" in any of {rows:,} rows" if rows > 1 else ""), 1


def _thinner(usual: FieldExpectation, now: FieldProfile, rows: int) -> _Finding:
    if not usual.fill.filled or not (text := usual.fill.drop(now.filled, rows)):
        return None
    return Symptom.FILL_RATE, text, 1 - now.filled / rows * usual.fill.rows / usual.fill.filled


def _reshaped(usual: FieldExpectation, now: FieldProfile) -> _Finding:
    if not usual.shapes:
        return None
    readings, shape = sum(usual.shapes.values()), max(usual.shapes, key=usual.shapes.__getitem__)
    odd = {other: share for other, share in now.shapes.items() if usual.shapes.get(other, 0) < _RARE_SHAPE * readings}
    # One title can look like anything.
    free_text = shape == WORDS and len(set(now.values)) < 3
    if sum(odd.values()) <= 0.5 or free_text or usual.shapes[shape] < 0.8 * readings:
        return None
    other = max(odd, key=odd.__getitem__)
    example = one_line(next(value for value in now.values if shape_of(value) == other), 40)
    return Symptom.SHAPE, f"its value was {shape}, and is now {other} (“{example}”)", sum(odd.values())


def _resized(usual: FieldExpectation, now: FieldProfile) -> _Finding:
    entries, length = now.entries / now.filled, now.length / now.filled
    if entries and _is_far_fewer(usual.entries, entries, _FEWER_ENTRIES):
        text = f"it has {counted(round(entries), 'value')}, and used to have {usual.entries}"
        return Symptom.SIZE, text, 1 - entries / usual.entries.least
    lengths = usual.length
    text = f"it has {counted(round(length), 'character')}, and used to have {lengths}"
    if length and lengths.least - length >= _CHARACTERS_MISSED and lengths.is_far_below(length, _by(lengths, _SHORTER)):
        return Symptom.LENGTH, text, 1 - length / lengths.least
    # A longer list is no sign of harm, and longer entries are.
    each = length * min(usual.entries.most / entries, 1) if entries and usual.entries.seen else length
    if each - lengths.most >= _CHARACTERS_GAINED and lengths.is_far_above(each, _by(lengths, _LONGER)):
        return Symptom.LENGTH, text, 1 - lengths.most / length
    return None


def _is_far_fewer(usual: Range, number: float, factors: tuple[float, float]) -> bool:
    return usual.least - number >= _ITEMS_MISSED and usual.is_far_below(number, _by(usual, factors))


def _by(usual: Range, factors: tuple[float, float]) -> float:
    return factors[usual.seen >= SETTLED]
