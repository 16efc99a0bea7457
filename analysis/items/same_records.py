"""Holds a field against itself in records that were read before, where even one value or three tell much."""

import re
from collections.abc import Iterator, Mapping
from statistics import median_low

from analysis.extraction.value_traits import CUT_OFF, GARBLED, WORDS_ALONE, WORDS_AND_DIGITS, form_of
from analysis.extraction.value_types import shape_of
from analysis.items.item_expectation import FieldExpectation
from analysis.items.item_profile import ItemProfile
from analysis.items.problems import Sign, Symptom, quoted
from analysis.items.value_checks import years_apart
from analysis.items.value_expectation import A_FEW, RENEWED, SEVERAL, ValueExpectation, ratio_of
from analysis.items.value_reading import ValueReading

_KEPT = 0.6
_RESCALED = 8
_LARGE = 100
_LETTERS = re.compile(r"[^\W\d_]+")

Fields = Mapping[str, FieldExpectation]


def has_changed_alone(name: str, usual: Fields, now: ItemProfile) -> bool:
    """Tell whether nearly all of a field's values are new, in items that are otherwise those of the last time."""
    return bool(_witnesses(name, usual, now))


def is_overturned(name: str, usual: Fields, now: ItemProfile) -> bool:
    """Tell whether it has changed alone, which it has hardly ever done in a history of a few runs or more.

    One that was found wrong stays so until its old values are back, though the records that showed it may have gone.
    """
    if usual[name].is_suspect:
        return _is_renewed(name, usual, now)
    if not (witnesses := _witnesses(name, usual, now)):
        return False
    own = usual[name]
    times_alone = max(own.values.renewals - min(witness.renewals for witness in witnesses), 0)
    return own.freshness.readings >= A_FEW + 10 * times_alone**2


def signs_in_same_records(name: str, usual: Fields, now: ItemProfile) -> Iterator[Sign]:
    """Yield what is amiss with the new values of a field that is overturned. Mere other values are no sign."""
    own, reading = usual[name].values, now.fields[name].reading
    example = quoted(reading.values[0])
    if len(reading.values) >= A_FEW and len(reading.counts) == 1 and own.are_distinct and len(own.hashes) >= A_FEW:
        text = f"it is {example} in all {len(reading.values):,} places, and its values used to differ"
        yield Sign(Symptom.ONE_VALUE, text)
    for flaw, share in reading.flaws.items():
        if share == 1 and flaw not in own.flaws and (len(reading.counts) >= A_FEW or flaw != CUT_OFF):
            yield Sign(Symptom.GARBLED if flaw == GARBLED else Symptom.FLAW, f"it now has {flaw}, as in {example}")
    # One field may well be handed another's value, as the latest version becomes the previous one.
    if other := next((other for other in usual if _have_swapped(name, other, usual, now)), None):
        yield Sign(Symptom.OTHER_FIELD, f"it now has what {other} used to have, such as {example}")
    if _has_another_form(own, reading):
        old = own.forms.commonest
        was = f"of the form {quoted(old)}" if "9" in old else old
        yield Sign(Symptom.FORM, f"it was {was}, and is now like {example}")
    if _is_rescaled(own, reading):
        yield Sign(Symptom.RANGE, f"it was about {own.numbers.middle:,.14g}, and is now like {example}")
    if years := years_apart(own, reading):
        yield Sign(Symptom.RANGE, years)


def _is_renewed(name: str, usual: Fields, now: ItemProfile) -> bool:
    own, profile = usual[name].values, now.fields.get(name)
    return bool(profile and profile.values and own.hashes and own.share_kept_in(profile.reading) < RENEWED)


def _witnesses(name: str, usual: Fields, now: ItemProfile) -> list[ValueExpectation]:
    """Return the fields that show the records to be those of the last time, if that one has changed without them."""
    if not _is_renewed(name, usual, now):
        return []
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
    # One value may well go from “2 hours” to “45 minutes”, or from “$20” to “from $20”.
    has_words = any(_LETTERS.search(form) for form in (old, new) if "9" in form)
    return len(now.counts) >= A_FEW or not has_words


def _is_rescaled(usual: ValueExpectation, now: ValueReading) -> bool:
    """Tell whether its numbers are many times larger or smaller. A small count may well be, and may fall to nothing."""
    if not usual.numbers.seen or not now.numbers:
        return False
    sizes = abs(usual.numbers.middle), abs(median_low(now.numbers))
    is_telling = min(sizes) > 0 and (max(sizes) >= _LARGE or len(now.counts) >= A_FEW)
    is_telling = is_telling or (sizes[0] > 0 and shape_of(now.values[0]) == "a price")
    return is_telling and ratio_of(*sizes) >= _RESCALED and usual.numbers.is_a_leap_to(median_low(now.numbers))
