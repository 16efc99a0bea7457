"""What can be wrong with a scraper's output."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from analysis.base.plain_text import one_line

_LONGEST_QUOTE = 50


class Symptom(StrEnum):
    """The values are stored."""

    FAILURE = "failure"
    NO_ITEMS = "no_items"
    FEW_ITEMS = "few_items"
    MANY = "many"  # A selector finds far more than it did.
    NO_REQUESTS = "no_requests"
    FEW_REQUESTS = "few_requests"
    DROPPED = "dropped"
    MISSING = "missing"
    FILL_RATE = "fill_rate"
    SHAPE = "shape"
    SIZE = "size"
    LENGTH = "length"
    REPEATS = "repeats"
    ONE_VALUE = "one_value"
    FLAW = "flaw"
    GARBLED = "garbled"  # The flaw that comes of the site's encoding, which no other selector cures.
    FORM = "form"
    RANGE = "range"
    OTHER_FIELD = "other_field"
    LABEL = "label"
    ELEMENT = "element"
    UNREAD = "unread"
    RULE = "rule"  # One of the user's own.

    @property
    def can_be_normal(self) -> bool:
        """Whether a user may say that an output with it is right."""
        return self not in (Symptom.FAILURE, Symptom.DROPPED, Symptom.RULE)

    @property
    def is_a_lack(self) -> bool:
        """Whether all or most of something is not there, as against there and different."""
        return self in (Symptom.NO_ITEMS, Symptom.FEW_ITEMS, Symptom.NO_REQUESTS, Symptom.FEW_REQUESTS, Symptom.MISSING)

    @property
    def shows_wrong_values(self) -> bool:
        """Whether the values are other data than the field's, as against its own data in another shape."""
        of_the_data = Symptom.REPEATS, Symptom.ONE_VALUE, Symptom.FLAW, Symptom.OTHER_FIELD
        return self in (*of_the_data, Symptom.LABEL, Symptom.UNREAD)

    @property
    def is_of_the_values(self) -> bool:
        """Whether it is about what a field's values are, and not about how many there are."""
        of_the_text = Symptom.ONE_VALUE, Symptom.FLAW, Symptom.GARBLED, Symptom.FORM, Symptom.RANGE
        return self in (*of_the_text, Symptom.OTHER_FIELD, Symptom.LABEL, Symptom.ELEMENT)

    @property
    def is_of_a_place(self) -> bool:
        """Whether it is about where the values stand in the page."""
        return self in (Symptom.LABEL, Symptom.ELEMENT, Symptom.UNREAD)


@dataclass(frozen=True)
class ItemProblem:
    field: str | None  # None for the output as a whole.
    symptom: Symptom
    text: str  # About the scraper, or else the field: "it gives no items, and used to give 20".
    lost: float  # The share of the data, from 0 to 1.
    callback: str | None = None  # A spider's, in which it shows.


class Sign(NamedTuple):
    """Something that is amiss with one field."""

    symptom: Symptom
    text: str
    lost: float = 1  # The share of the field's own data.
    is_strong: bool = True  # A weak one counts only together with a change in the page.


def quoted(value: str) -> str:
    return f"“{one_line(value, _LONGEST_QUOTE)}”"
