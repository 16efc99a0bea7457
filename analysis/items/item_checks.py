"""Whether a scraper's output falls short of what it gave before, and how much data that loses."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from analysis.base.plain_text import counted, one_line
from analysis.extraction.value_types import WORDS, shape_of
from analysis.items.amounts import SETTLED, Presence, Range
from analysis.items.field_readings import FieldReading
from analysis.items.item_expectation import FieldExpectation, ItemExpectation
from analysis.items.item_profile import FieldProfile, ItemProfile
from analysis.items.output import ScraperOutput
from analysis.items.page_survey import PageSurvey
from analysis.items.place_checks import FieldInPage
from analysis.items.place_expectation import NEARLY_ALL
from analysis.items.problems import ItemProblem, Sign, Symptom, quoted
from analysis.items.same_records import signs_in_same_records
from analysis.items.user_rules import rule_problems
from analysis.items.value_checks import has_new_repeats, signs_of_other_fields, value_signs

# How many times smaller or larger a number must be: with little history, and once its range is known.
_FEWER_ITEMS = (6, 2.5)
_FEWER_REQUESTS = (6, 4)
_FEWER_ENTRIES = (6, 3)
_MORE_MATCHES = (5, 2.5)
_SHORTER = (10, 5)
_LONGER = (12, 6)
# Smaller differences than these are ordinary, whatever their ratio.
_ITEMS_MISSED = 5
_CHARACTERS_MISSED = 80
_CHARACTERS_GAINED = 300
# A list that has less than this share of what it had may have rows that go unread.
FEWER = 0.85
_RARE_SHAPE = 0.03
_LATEST_OUTPUTS = 10
_DWINDLED = 3
# The old values are probably still there, among others.
_LOST_AMONG_MANY = 0.2
_RUNS_EMPTY_AFTER_DWINDLING = 10


def judge_items(expectation: ItemExpectation, output: ScraperOutput) -> list[ItemProblem]:
    """Return what is wrong with the output, the worst first."""
    now = output.profile
    if output.failure:
        kept = now.items / expectation.items.most if expectation.items.seen else 0
        return [ItemProblem(None, Symptom.FAILURE, output.failure.message, round(max(1 - kept, 0.1), 3))]
    problems = [*_item_problems(expectation, output), *_request_problems(expectation, now)]
    problems += _field_problems(expectation, output)
    problems += rule_problems(expectation.rules, output.items) if expectation.rules else []
    return sorted(problems, key=lambda problem: -problem.lost)


def data_lost(problems: Sequence[ItemProblem]) -> float:
    """Return the share of the page's data that is lost. Fields' losses add up, and apply to the items that are left."""
    kept = 1 - min(1, sum(problem.lost for problem in problems if problem.field is not None))
    for problem in problems:
        if problem.field is None:
            kept *= 1 - problem.lost
    return round(1 - kept, 3)


def learned_from(outputs: Sequence[ScraperOutput]) -> ItemExpectation:
    """Learn from one wrapper's outputs on a page's history, oldest first, of which nobody has said which are good.

    A lack that came to an end by itself is normal. One at the start is from before the layout that the scraper was
    written for, and one at the end is a break, so neither is learned.
    """
    usable = [output for output in outputs if not output.failure]
    with_data = [index for index, output in enumerate(usable) if output.items or output.requests]
    if with_data:
        best = max(reversed(with_data[-_LATEST_OUTPUTS:]), key=lambda index: _richness(usable[index]))
        usable = usable[best + 1 - _good_stretch(usable[best::-1]) :]
    expectation = ItemExpectation()
    for output in usable[: _good_stretch(usable)]:
        expectation = expectation.after(output)
    return expectation


def _richness(output: ScraperOutput) -> int:
    now = output.profile
    return len(now.requests) + sum(profile.filled > 0 for profile in now.fields.values())


def _good_stretch(outputs: Sequence[ScraperOutput]) -> int:
    """Return how many outputs there are, up to the last good one."""
    expectation, learned, good = ItemExpectation(), 0, 0
    for index, output in enumerate(outputs):
        if not judge_items(expectation, output):
            good = index + 1
            for earlier in outputs[learned:good]:
                expectation = expectation.after(earlier)
            learned = good
    return good


def _item_problems(expectation: ItemExpectation, output: ScraperOutput) -> Iterator[ItemProblem]:
    usual, now = expectation.items, output.profile
    reading = next(iter(output.readings.values()), None)  # That of the selector which gives the list.
    noun = "value" if reading else "item"
    if has_new_repeats(expectation.repeats, now.repeats):
        text = f"{now.repeated:,} of its {now.items:,} {noun}s come again, and they used to come once"
        yield ItemProblem(None, Symptom.REPEATS, text, round(now.repeats or 0, 3))
    if not now.items:
        if _is_wanted(reading, expectation.presence, is_due=_is_wrongly_empty(expectation, output.survey)):
            only_blank = " that have a value" if output.items else ""
            text = f"it gives no {noun}s{only_blank}, and used to give {usual}"
            yield ItemProblem(None, Symptom.NO_ITEMS, (reading and reading.lack) or text, 1)
    # A list that is sometimes empty can be of any length on its way there.
    elif not expectation.presence.longest_absence and _is_far_fewer(usual, now.items, _FEWER_ITEMS):
        text = f"it gives {counted(now.items, noun)}, and used to give {usual}"
        yield ItemProblem(None, Symptom.FEW_ITEMS, text, round(1 - now.items / usual.least, 3))


def _is_wanted(reading: FieldReading | None, presence: Presence, *, is_due: bool) -> bool:
    """Tell whether an absence is a break. A selector is wanted from the first run, unless its file says otherwise."""
    if reading is None:
        return is_due
    is_unknown = presence == Presence() and reading.lack is not None
    return reading.has_moved or (not reading.is_optional and (is_due or is_unknown))


def _is_wrongly_empty(expectation: ItemExpectation, survey: PageSurvey | None) -> bool:
    """A list that has dwindled, or has been empty before, may be so for a time while its container is there."""
    presence = expectation.presence
    if survey is None or expectation.container is None:
        return presence.is_due
    pages = (FieldInPage(name, usual.place, survey) for name, usual in expectation.fields.items())
    if any(page.newly_unread() >= _DWINDLED for page in pages):
        return True
    if not survey.has(expectation.container):
        return presence.is_due or presence.run > 0
    if 0 < expectation.latest_items <= min(_DWINDLED, expectation.items.most / 2) and not presence.longest_absence:
        return -presence.run == _RUNS_EMPTY_AFTER_DWINDLING
    return presence.is_due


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


def _field_problems(expectation: ItemExpectation, output: ScraperOutput) -> Iterator[ItemProblem]:
    now, readings = output.profile, output.readings
    if readings:  # The file says which fields there are.
        known = expectation.fields
        fields = {name: known.get(name) or FieldExpectation(name.rpartition(".")[0] or None) for name in readings}
        expectation = replace(expectation, fields=fields)
    for name, usual in expectation.fields.items():
        if not (rows := now.rows_of(usual.parent)):
            continue
        profile, reading = now.fields.get(name), readings.get(name)
        page = FieldInPage(name, usual.place, output.survey) if output.survey else None
        if profile and profile.filled:
            sign = (
                _thinner(usual, profile, rows, page, reading) or _reshaped(usual, profile) or _resized(usual, profile)
            )
            sign = sign or _wrong_values(name, expectation, output, page) or _other_elements(usual, reading)
        elif profile is None and _has_data_as_keys(expectation, usual, now):
            continue
        else:
            sign = _missing(usual, rows, page, reading)
        if sign:
            yield ItemProblem(name, sign.symptom, sign.text, round(sign.lost * _weight(expectation, usual), 3))


def _other_elements(usual: FieldExpectation, reading: FieldReading | None) -> Sign | None:
    """Return a sign if a selector finds other elements than it did, or far more of them."""
    if reading is None:
        return None
    if reading.has_moved:
        if usual.reading.has_other_label(reading) and reading.label:
            text = f"it now reads {quoted(reading.values[0])} under {quoted(reading.label)}"
            return Sign(Symptom.LABEL, f"{text}, and used to read under {quoted(usual.reading.label or '')}")
        return Sign(Symptom.ELEMENT, f"it matches another element than before, as in {quoted(reading.values[0])}")
    numbers, number = usual.reading.numbers, reading.number
    is_doubled = (reading.rows or 0) >= _DWINDLED and numbers.most == 1 and number >= 1 + NEARLY_ALL
    if is_doubled or numbers.is_far_above(number - _DWINDLED, _by(numbers, _MORE_MATCHES)):
        each = " in each row" if reading.rows else ""
        text = f"it gives {counted(round(number), 'value')}{each}, and used to give {numbers}"
        return Sign(Symptom.MANY, text, _LOST_AMONG_MANY)
    return None


def _wrong_values(
    name: str, expectation: ItemExpectation, output: ScraperOutput, page: FieldInPage | None
) -> Sign | None:
    """Return a strong sign, or else a weak one in the values that a change in the page bears out."""
    now, reading = output.profile, output.readings.get(name)
    usual, profile = expectation.fields[name], now.fields[name]
    rows = now.rows_of(usual.parent)
    has_fewer = (
        now.items < FEWER * expectation.latest_items
        or profile.filled < FEWER * usual.fill.lowest * rows
        or 0 < profile.entries / profile.filled < FEWER * usual.entries.least
    )
    in_page = list(page.signs(profile, has_fewer=has_fewer)) if page else []
    if page and (struck := page.sign_of_a_struck_amount(profile)) and not now.has_another_like(name):
        in_page.append(struck)
    all_values = {other: known.values for other, known in expectation.fields.items()}
    in_values = [*signs_of_other_fields(name, all_values, now), *value_signs(usual.values, profile)]
    if strong := next((sign for sign in (*in_page, *in_values) if sign.is_strong), None):
        return strong
    if sign := next(signs_in_same_records(name, expectation.fields, now, page), None):
        return sign
    for sign in in_values:
        if (page and page.has_changed(sign.symptom)) or (reading and _has_left_its_setting(usual, reading)):
            return sign._replace(text=f"{sign.text}, and the page has changed at that place")
    return None


def _has_left_its_setting(usual: FieldExpectation, reading: FieldReading) -> bool:
    return usual.values.seen >= 2 and len(usual.reading.settings) == 1 and usual.reading.is_elsewhere(reading)


def _weight(expectation: ItemExpectation, usual: FieldExpectation) -> float:
    """Return the field's share of an item. The keys of an object have equal shares of it."""
    weight = 1.0
    for _ in expectation.fields:
        weight /= sum(other.parent == usual.parent for other in expectation.fields.values())
        if usual.parent is None or usual.parent not in expectation.fields:
            break
        usual = expectation.fields[usual.parent]
    return weight


def _has_data_as_keys(expectation: ItemExpectation, usual: FieldExpectation, now: ItemProfile) -> bool:
    """Tell whether an object's keys come and go, as those of a table of specifications do with the product."""
    return usual.parent is not None and any(
        other.parent == usual.parent and other.filled and name not in expectation.fields
        for name, other in now.fields.items()
    )


def _missing(usual: FieldExpectation, rows: int, page: FieldInPage | None, reading: FieldReading | None) -> Sign | None:
    is_due = usual.presence.is_due
    is_rare = 2 * usual.fill.filled < usual.fill.rows and not usual.presence.longest_absence
    if is_rare and page and page.blanks() >= rows and not page.newly_unread():
        is_due = -usual.presence.run == SETTLED
    if not _is_wanted(reading, usual.presence, is_due=is_due and not usual.fill.may_miss(rows)):
        return None
    text = "it has no value" + (f" in any of {rows:,} rows" if rows > 1 else "")
    return Sign(Symptom.MISSING, (reading and reading.lack) or text, 1)


def _thinner(
    usual: FieldExpectation, now: FieldProfile, rows: int, page: FieldInPage | None, reading: FieldReading | None
) -> Sign | None:
    # Siblings that often lack a field that is not nested, such as paragraphs without a link, were never its rows.
    if reading and (reading.is_optional or (usual.parent is None and usual.fill.is_of_some_rows)):
        return None
    if not usual.fill.filled or not (text := usual.fill.drop(now.filled, rows)):
        return None
    lost = 1 - now.filled / rows * usual.fill.rows / usual.fill.filled
    # A site may begin to leave out a value, such as 0, that most rows had.
    if page and page.is_located and lost <= max(0.5, (usual.values.top_share or 0) + 0.05):
        lacking = usual.fill.lowest * rows - now.filled
        is_optional = usual.fill.filled < usual.fill.rows
        if page.newly_unread() < lacking / 2 and (is_optional or page.blanks() >= 0.8 * lacking):
            return None
    return Sign(Symptom.FILL_RATE, text, lost)


def _reshaped(usual: FieldExpectation, now: FieldProfile) -> Sign | None:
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
    return Sign(Symptom.SHAPE, f"its value was {shape}, and is now {other} (“{example}”)", sum(odd.values()))


def _resized(usual: FieldExpectation, now: FieldProfile) -> Sign | None:
    entries, length = now.entries / now.filled, now.length / now.filled
    if entries and _is_far_fewer(usual.entries, entries, _FEWER_ENTRIES):
        text = f"it has {counted(round(entries), 'value')}, and used to have {usual.entries}"
        return Sign(Symptom.SIZE, text, 1 - entries / usual.entries.least)
    lengths = usual.length
    text = f"it has {counted(round(length), 'character')}, and used to have {lengths}"
    if length and lengths.least - length >= _CHARACTERS_MISSED and lengths.is_far_below(length, _by(lengths, _SHORTER)):
        return Sign(Symptom.LENGTH, text, 1 - length / lengths.least)
    # A longer list is no sign of harm, and longer entries are.
    each = length * min(usual.entries.most / entries, 1) if entries and usual.entries.seen else length
    if each - lengths.most >= _CHARACTERS_GAINED and lengths.is_far_above(each, _by(lengths, _LONGER)):
        return Sign(Symptom.LENGTH, text, 1 - lengths.most / length)
    return None


def _is_far_fewer(usual: Range, number: float, factors: tuple[float, float]) -> bool:
    return usual.least - number >= _ITEMS_MISSED and usual.is_far_below(number, _by(usual, factors))


def _by(usual: Range, factors: tuple[float, float]) -> float:
    return factors[usual.seen >= SETTLED]
