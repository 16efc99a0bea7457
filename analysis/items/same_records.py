"""Holds a field against itself in records that were read before, where even one value or three tell much."""

from collections.abc import Iterator, Mapping
from math import isclose
from statistics import median_low

from analysis.extraction.value_traits import CUT_OFF, GARBLED, TEMPLATE, WORDS_ALONE, WORDS_AND_DIGITS, form_of
from analysis.extraction.value_types import shape_of
from analysis.items.item_expectation import FieldExpectation
from analysis.items.item_profile import ItemProfile
from analysis.items.place_checks import FieldInPage
from analysis.items.problems import Sign, Symptom, quoted
from analysis.items.value_checks import LETTERS, RESCALED, day_signs, one_value_text, other_form_text
from analysis.items.value_expectation import A_FEW, RENEWED, SEVERAL, ValueExpectation, ratio_of
from analysis.items.value_reading import ValueReading

_KEPT = 0.6
_DAYS_IN_A_MONTH = 31

Fields = Mapping[str, FieldExpectation]


def signs_in_same_records(name: str, usual: Fields, now: ItemProfile, page: FieldInPage | None) -> Iterator[Sign]:
    """Yield what is amiss if this field alone has all new values, in records that are those of the last time.

    A symptom that it has shown since its last good output goes on counting, though those records may have gone.
    """
    own, profile = usual[name], now.fields[name]
    if not profile.values or not own.values.hashes:
        return
    kept = own.values.share_kept_in(profile.reading)
    witnesses = _witnesses(name, usual, now) if kept < RENEWED else []
    is_surprise = bool(witnesses) and _is_steady(own, witnesses)
    # Old values may come again by chance, which does not bring them back under their label.
    suspected = [symptom for symptom in own.suspected if kept < _KEPT or symptom is Symptom.LABEL]
    if is_surprise or suspected:
        moves = page.signs_of_a_move(profile, has_new_values=kept < _KEPT) if page else ()
        signs = [*_signs_in_values(name, usual, now), *moves]
        yield from (sign for sign in signs if is_surprise or sign.symptom in suspected)
    is_new_element = is_surprise or Symptom.ELEMENT in suspected or (witnesses and len(own.values.hashes) >= SEVERAL)
    if is_new_element and page and page.is_doubled():
        text = f"it now reads a new element of the same kind as the old, as in {quoted(profile.values[0])}"
        yield Sign(Symptom.ELEMENT, text)


def _witnesses(name: str, usual: Fields, now: ItemProfile) -> list[ValueExpectation]:
    """Return the other fields that show the records to be those of the last time."""
    read = [
        (known.values, now.fields[other].reading)
        for other, known in usual.items()
        if known.values.hashes and other in now.fields and now.fields[other].values
    ]
    kept = [values for values, reading in read if values.share_kept_in(reading) >= _KEPT]
    if (distinct := len(usual[name].values.hashes)) >= A_FEW:
        return [values for values in kept if len(values.hashes) >= min(distinct, SEVERAL)]
    # One value that has stayed may be the same in every record.
    return kept if 2 * len(kept) > len(read) else []


def _is_steady(own: FieldExpectation, witnesses: list[ValueExpectation]) -> bool:
    """Tell whether it has hardly ever changed without them, in a history of a few runs or more."""
    times_alone = max(own.values.renewals - min(witness.renewals for witness in witnesses), 0)
    return own.freshness.readings >= A_FEW + 10 * times_alone**2


def _signs_in_values(name: str, usual: Fields, now: ItemProfile) -> Iterator[Sign]:
    """Mere other values are no sign."""
    own, reading = usual[name].values, now.fields[name].reading
    example = quoted(reading.values[0])
    if _has_one_value(usual[name], reading):
        yield Sign(Symptom.ONE_VALUE, one_value_text(reading))
    for flaw, share in reading.flaws.items():
        # One title may well end in three dots, and one sentence may speak of what is undefined.
        is_chance = flaw == CUT_OFF or (flaw == TEMPLATE and "{" not in example and len(example.split()) > A_FEW)
        if share == 1 and flaw not in own.flaws and (len(reading.counts) >= A_FEW or not is_chance):
            yield Sign(Symptom.GARBLED if flaw == GARBLED else Symptom.FLAW, f"it now has {flaw}, as in {example}")
    # One field may well be handed another's value, as the latest version becomes the previous one.
    if other := next((other for other in usual if _have_swapped(name, other, usual, now)), None):
        yield Sign(Symptom.OTHER_FIELD, f"it now has what {other} used to have, such as {example}")
    if _has_another_form(own, reading):
        yield Sign(Symptom.FORM, other_form_text(own.forms.commonest, reading.values[0]))
    if _is_rescaled(own, reading):
        yield Sign(Symptom.RANGE, f"it was about {own.numbers.middle:,.14g}, and is now like {example}")
    # A record may be updated after many years, but its date does not go back.
    if reading.days and reading.days[-1] < own.days.least:
        yield from (sign._replace(is_strong=True) for sign in day_signs(own, reading))


def _has_one_value(usual: FieldExpectation, now: ValueReading) -> bool:
    """Tell whether one value stands where they all differed. A few small counts may all fall to nothing."""
    ((value, count),) = now.counts.most_common(1)
    if Symptom.ONE_VALUE in usual.suspected and count > 1 and now.top_share > 0.5:
        return True
    is_small_count = value.isdecimal() and len(value) <= A_FEW
    is_all = A_FEW <= count == len(now.values) and len(usual.values.hashes) >= A_FEW
    return is_all and not is_small_count


def _have_swapped(name: str, other: str, usual: Fields, now: ItemProfile) -> bool:
    """Tell whether each has the values that the other had. Two short numbers may do so by chance."""
    return all(
        (profile := now.fields.get(reader)) is not None
        and bool(profile.values)
        and profile.reading.length > A_FEW
        and usual[owner].values.share_kept_in(profile.reading) >= _KEPT
        for reader, owner in ((name, other), (other, name))
    )


def _has_another_form(usual: ValueExpectation, now: ValueReading) -> bool:
    """Tell whether its numbers, dates or links all had one form, and all have another."""
    if len(usual.forms.shares) != 1 or len(now.forms) != 1:
        return False
    old, new = usual.forms.commonest, form_of(now.values[0])
    if old == new or not {WORDS_ALONE, WORDS_AND_DIGITS}.isdisjoint((old, new)):
        return False
    if "9" not in old + new:  # Both are links.
        return True
    has_words = bool(LETTERS.search(old + new))
    if len(now.counts) < A_FEW:
        # One value may well go from “2 hours” to “45 minutes”, or from “$20” to “$18 - $22”.
        return not has_words and old.count("9") == new.count("9")
    # The word beside a small number may be its month.
    return LETTERS.sub("a", old) != LETTERS.sub("a", new) or usual.numbers.most > _DAYS_IN_A_MONTH


def _is_rescaled(usual: ValueExpectation, now: ValueReading) -> bool:
    """Tell whether its numbers are in another unit. One stock or one bid may well leap, but not by just a hundred."""
    span = usual.numbers
    if not span.seen or span.least <= 0 or not now.numbers or now.numbers[0] < 0:
        return False
    middle = median_low(now.numbers)
    if not middle:
        return not now.numbers[-1] and shape_of(now.values[0]) == "a price"
    ratio = ratio_of(middle, span.middle)
    if len(now.numbers) < A_FEW:
        return span.middle != 1 != middle and any(isclose(ratio, unit) for unit in (100, 1_000))
    is_a_count = max(middle, span.middle) < 100 and shape_of(now.values[0]) != "a price"
    return ratio >= RESCALED and not is_a_count and all(map(span.distance_to, now.numbers))
