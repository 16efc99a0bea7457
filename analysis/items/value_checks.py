"""Whether a field's values, though they are there, are unlike those that it used to have."""

import re
from collections.abc import Iterator
from datetime import date
from statistics import median_low

from analysis.extraction.value_traits import (
    GARBLED,
    WORDS_ALONE,
    WORDS_AND_DIGITS,
    flaws_in,
    form_of,
    link_start,
    number_in,
)
from analysis.items.amounts import SETTLED
from analysis.items.item_profile import FieldProfile, ItemProfile
from analysis.items.problems import Sign, Symptom, quoted
from analysis.items.value_expectation import A_FEW, SEVERAL, ValueExpectation, ratio_of
from analysis.items.value_reading import ValueReading

_NEARLY_ALL = 0.8
_MANY = 10
_VALUES_FOR_A_REPEAT = 50
_A_FEW_READINGS = 3
# How many times larger or smaller a number must be: to be a sign, and to be a change of unit.
_SHIFTED = 1.5
RESCALED = 8
_LONGEST_LINE = 200
_MONTH = 31
_YEAR = 366
LETTERS = re.compile(r"[^\W\d_]+")


def value_signs(usual: ValueExpectation, now: FieldProfile) -> Iterator[Sign]:
    """Yield what is amiss with one field's values, the most telling first."""
    if not usual.seen or not now.values:
        return
    if has_new_repeats(usual.repeats, now.repeats):
        text = f"{now.repeated:,} of its {now.entries:,} entries come again, and they used to come once"
        yield Sign(Symptom.REPEATS, text, now.repeats or 0)
    for check in (_one_value, _flaws, _cut_off, _forms, _notation, _link_starts, _numbers, day_signs, _lengths):
        yield from check(usual, now.reading)


def has_new_repeats(usual: float | None, now: float | None) -> bool:
    """Tell whether a good part of a list is repeats, where there used to be hardly any."""
    return usual is not None and now is not None and now >= 0.3 + 2 * usual


def signs_of_other_fields(name: str, usual: dict[str, ValueExpectation], now: ItemProfile) -> Iterator[Sign]:
    """Yield a sign if the field has the values that another has, or had."""
    own, profile = usual[name], now.fields[name]
    if not own.seen or not profile.values or own.share_kept_in(profile.reading) > 0.5:
        return
    reading = profile.reading
    is_telling = len(reading.counts) >= _A_FEW_READINGS or (own.seen >= _A_FEW_READINGS and reading.length >= 3)
    example = quoted(reading.values[0])
    for other in now.twins_of(name) if is_telling else ():
        if other in usual and usual[other].seen and not (own.was_like(other) or usual[other].was_like(name)):
            is_strong = len(reading.counts) >= _A_FEW_READINGS
            yield Sign(Symptom.OTHER_FIELD, f"it now has the same values as {other}, such as {example}", 1, is_strong)
    for other, theirs in usual.items():
        if other == name or own.was_like(other):
            continue
        text = f"it now has what {other} used to have, such as {example}"
        # Any two fields of small numbers have values in common.
        is_distinctive = len(theirs.hashes) >= SEVERAL and reading.length > 3
        if is_distinctive and theirs.share_kept_in(reading) > 0.5 >= _overlap(own, theirs):
            yield Sign(Symptom.OTHER_FIELD, text, 1, len(reading.counts) <= 2 * theirs.count / theirs.seen)
        elif _has_taken_the_range(own, theirs, reading) and (mirror := now.fields.get(other)) and mirror.values:
            yield Sign(Symptom.OTHER_FIELD, text, 1, _has_taken_the_range(theirs, own, mirror.reading))


def _overlap(one: ValueExpectation, other: ValueExpectation) -> float:
    return len(set(one.hashes) & set(other.hashes)) / len(other.hashes)


def _has_taken_the_range(own: ValueExpectation, theirs: ValueExpectation, now: ValueReading) -> bool:
    if not now.numbers or not theirs.numbers.seen or own.numbers.seen * len(now.numbers) < _A_FEW_READINGS:
        return False
    middle = median_low(now.numbers)
    is_like_theirs = ratio_of(middle, theirs.numbers.middle) < 1.25
    return is_like_theirs and ratio_of(middle, own.numbers.middle) > 2 and own.numbers.is_a_leap_to(middle)


def _one_value(usual: ValueExpectation, now: ValueReading) -> Iterator[Sign]:
    # Three that are equal are chance, unless many samples have hardly ever had a value twice.
    are_distinct = usual.count >= max(A_FEW * _MANY + _VALUES_FOR_A_REPEAT * usual.repeated, 2 * usual.seen)
    if are_distinct and A_FEW <= len(now.values) < SEVERAL and len(now.counts) == 1:
        yield Sign(Symptom.ONE_VALUE, one_value_text(now))
    if usual.top_share is None or len(now.values) < SEVERAL:
        return
    count = max(now.counts.values())
    were_distinct = usual.top_share <= 0.25
    is_all = count == len(now.values)
    if (is_all and usual.top_share <= 0.6) or (were_distinct and now.top_share >= 0.5 and count >= SEVERAL):
        is_known = usual.seen >= SETTLED and count >= _MANY
        is_strong = (is_all and is_known) or (were_distinct and (now.top_share >= _NEARLY_ALL or is_known))
        yield Sign(Symptom.ONE_VALUE, one_value_text(now), now.top_share, is_strong)


def one_value_text(now: ValueReading) -> str:
    """Say in how many places the commonest value stands."""
    ((value, count),) = now.counts.most_common(1)
    where = f"all {count:,}" if count == len(now.values) else f"{count:,} of {len(now.values):,}"
    return f"it is {quoted(value)} in {where} places, and its values used to differ"


def _flaws(usual: ValueExpectation, now: ValueReading) -> Iterator[Sign]:
    for flaw, share in now.flaws.items():
        if share >= 0.25 + 2 * usual.flaws.get(flaw, 0):
            flawed = [value for value in now.counts if flaw in flaws_in(value)]
            where = f"{share:.0%} of its values now have" if len(now.values) > 1 else "it now has"
            # One title may well end in three dots, and one article may quote anything.
            is_proof = share == 1 and now.length <= _LONGEST_LINE and not flawed[0].endswith(("...", "…"))
            is_strong = usual.count >= SEVERAL and (is_proof or len(flawed) >= _A_FEW_READINGS)
            symptom = Symptom.GARBLED if flaw == GARBLED else Symptom.FLAW
            yield Sign(symptom, f"{where} {flaw}, as in {quoted(flawed[0])}", share, is_strong)


def _cut_off(usual: ValueExpectation, now: ValueReading) -> Iterator[Sign]:
    """Texts that are cut with no mark all end at the same length."""
    longest = max(map(len, now.counts))
    cut = [value for value in now.counts if len(value) >= longest - 1 and " " in value]
    is_common = len(cut) >= max(SEVERAL, len(now.counts) / 2)
    if is_common and _MANY <= longest < _NEARLY_ALL * usual.lengths.least and not now.numbers and not now.days:
        text = f"its values now end after {longest} characters, as in {quoted(cut[0])}"
        yield Sign(Symptom.FLAW, text, 1 - longest / usual.lengths.least, usual.seen >= _A_FEW_READINGS)


def _forms(usual: ValueExpectation, now: ValueReading) -> Iterator[Sign]:
    share = usual.forms.share_of_new(now.forms)
    if share < 0.5:
        return
    old = usual.forms.commonest
    odd = [value for value in now.values if form_of(value) not in usual.forms.shares]
    new = form_of(odd[0])
    is_free_text = not {WORDS_ALONE, WORDS_AND_DIGITS}.isdisjoint(usual.forms.shares)
    is_uniform = len(usual.forms.shares) <= 2 and share >= _NEARLY_ALL
    is_wording = "9" in old and (old.count("a") > 1 or ("a" in old and old in new))
    if len(odd) < SEVERAL and (usual.seen < SETTLED or is_wording):
        return
    if is_free_text:
        is_strong = is_uniform and len(set(odd)) >= _MANY and usual.seen >= _A_FEW_READINGS
    elif LETTERS.sub("a", old) == LETTERS.sub("a", new) and "9" in old:
        # The word beside a number may be its unit, or only the month.
        is_strong = len(usual.forms.shares) == 1 and len(odd) >= SEVERAL and usual.seen > _MONTH
    elif len(odd) >= SEVERAL:
        is_strong = usual.count >= _MANY and (is_uniform or usual.seen >= SETTLED)
    else:
        is_strong = len(usual.forms.shares) == 1 and share == 1 and usual.seen >= _MANY
    if is_strong or is_uniform:
        yield Sign(Symptom.FORM, other_form_text(old, odd[0]), share, is_strong)


def other_form_text(old_form: str, example: str) -> str:
    """Say what form the values had, and show a new one."""
    was = f"of the form {quoted(old_form)}" if "9" in old_form else old_form
    return f"it was {was}, and is now like {quoted(example)}"


def _notation(usual: ValueExpectation, now: ValueReading) -> Iterator[Sign]:
    """Where words such as "today" stand among dates or numbers, the others are judged by themselves."""
    old, new = (set(forms) - {WORDS_ALONE} for forms in (usual.forms.shares, now.forms))
    if len(old) != 1 or len(new) != 1 or old == new or any(LETTERS.search(form) for form in old | new):
        return
    (was,) = old
    odd = [value for value in now.values if form_of(value) in new]
    if len(odd) >= SEVERAL and usual.forms.shares[was] >= _A_FEW_READINGS:
        text = f"it was of the form {quoted(was)}, and is now like {quoted(odd[0])}"
        yield Sign(Symptom.FORM, text, len(odd) / len(now.values))


def _link_starts(usual: ValueExpectation, now: ValueReading) -> Iterator[Sign]:
    """A site may move its pages or its images, so this is never proof."""
    share = usual.link_starts.share_of_new(now.link_starts)
    if share >= _NEARLY_ALL and usual.count >= _MANY and len(usual.link_starts.shares) <= 2:
        example = next(value for value in now.values if link_start(value) not in (None, *usual.link_starts.shares))
        text = f"its links began with {quoted(usual.link_starts.commonest)}, and are now like {quoted(example)}"
        yield Sign(Symptom.FORM, text, share, is_strong=False)


def _numbers(usual: ValueExpectation, now: ValueReading) -> Iterator[Sign]:
    span = usual.numbers
    if not span.seen or not now.numbers:
        return
    middle = median_low(now.numbers)
    ratio, is_list = ratio_of(middle, span.middle), len(set(now.numbers)) >= SEVERAL
    if ratio < _SHIFTED or (span.seen < _A_FEW_READINGS and not is_list):
        return
    outside = sum(span.distance_to(number) > 0 for number in now.numbers) / len(now.numbers)
    # The middle of a few samples leaps about, so they are held against the edge of all the earlier ones.
    edge = span.most if middle > span.most else span.least
    are_samples = len(now.numbers) >= A_FEW and outside == 1 and span.seen >= SETTLED and edge * middle > 0
    beyond_edge = ratio_of(middle, edge) if are_samples else 1
    if not span.is_a_leap_to(middle) and beyond_edge < 2 * _SHIFTED:
        return
    if is_list:
        is_beyond = outside >= _NEARLY_ALL and span.distance_to(middle) > 3 * (span.most - span.least)
        # Changes and balances may all cross zero together, which is no ratio.
        is_rescaled = ratio >= 3 if is_beyond else ratio >= RESCALED and middle * span.middle >= 0
        is_strong = span.seen >= _A_FEW_READINGS and outside > 0.5 and is_rescaled
    elif are_samples:
        is_strong = ratio >= RESCALED and beyond_edge >= RESCALED / 2
    else:
        # A small count may well be ten times another, and any count may fall to nothing.
        is_large = min(abs(middle), abs(span.middle)) > 0 and max(abs(middle), abs(span.middle)) >= 100
        is_steady = span.longest_step < abs(span.middle) / 2
        is_strong = span.seen >= SETTLED and is_large and is_steady and ratio >= RESCALED
    if outside > 0 or ratio >= 2 * _SHIFTED:
        example = next(value for value in now.values if number_in(value) == middle)
        text = f"it lay between {span.least:,.14g} and {span.most:,.14g}, and is now like {quoted(example)}"
        yield Sign(Symptom.RANGE, text, 1, is_strong)


def day_signs(usual: ValueExpectation, now: ValueReading) -> Iterator[Sign]:
    """Yield a sign if the dates lie years outside all earlier ones."""
    span = usual.days
    if not span.seen or not now.days:
        return
    middle = median_low(now.days)
    distance, width = span.distance_to(middle), span.most - span.least
    # Dates move on, and a site may have been quiet for long.
    allowed = _YEAR + width if middle < span.least else 5 * _YEAR + width
    if distance > allowed:
        first, last, year = (date.fromordinal(int(day)).year for day in (span.least, span.most, middle))
        was = f"in {first}" if first == last else f"from {first} to {last}"
        is_strong = span.seen >= _A_FEW_READINGS and (len(now.days) >= SEVERAL or distance > 10 * allowed)
        yield Sign(Symptom.RANGE, f"its dates were {was}, and are now in {year}", 1, is_strong)


def _lengths(usual: ValueExpectation, now: ValueReading) -> Iterator[Sign]:
    span = usual.lengths
    if span.seen < _A_FEW_READINGS or now.numbers or span.distance_to(now.length) < SEVERAL:
        return
    ratio = max(span.least / now.length, now.length / span.most)
    is_list = len(now.counts) >= _MANY
    if ratio >= (_SHIFTED if is_list else 2 * _SHIFTED):
        text = f"its values had about {span.middle:,.0f} characters, and are now like {quoted(now.values[0])}"
        yield Sign(Symptom.LENGTH, text, 1, is_list and span.seen >= SETTLED and ratio >= 2 * _SHIFTED)
