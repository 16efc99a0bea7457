"""Asks the page: whether a field's values stand where they used to, and whether others stand there unread."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from analysis.extraction.other_values import differ
from analysis.items.item_profile import FieldProfile
from analysis.items.page_survey import Mark, PageSurvey, wording_of
from analysis.items.place_expectation import NEARLY_ALL, PlaceExpectation, Stand, places_of
from analysis.items.problems import Sign, Symptom, quoted
from analysis.items.value_expectation import A_FEW

_MANY = 8
_BESIDE = (Mark.BEFORE, Mark.AFTER, Mark.AROUND)
_OF_MARKUP = (Mark.LOOK, Mark.PATH)
_STRUCK = re.compile(r"(?::|> )(?:del|s|strike)(?![\w-])")


@dataclass(frozen=True)
class FieldInPage:
    name: str
    usual: PlaceExpectation
    survey: PageSurvey

    def signs(self, now: FieldProfile, *, has_fewer: bool) -> Iterator[Sign]:
        """`has_fewer` says that the field has fewer values than it usually has."""
        if not self.survey.sought[self.name]:
            return
        is_list = len(now.reading.counts) >= A_FEW
        example = quoted(now.values[0])
        # A short number is found in many places by chance.
        seen = 2 if now.reading.length >= A_FEW else 4
        in_table = self._move(Mark.COLUMN, 1 if is_list else seen) or self._move(Mark.ROW, seen)
        if moved := in_table or self._move_beside():
            yield _under_another_label(example, *moved)
        elif (moved := self._move(Mark.LOOK, A_FEW)) and not self._keeps_a_label():
            yield _from_another_element(example, *moved)._replace(is_strong=is_list)
        read, unread = self.survey.sought[self.name], max(self.newly_unread(), self._no_longer_read())
        if unread >= max(A_FEW, read / 5):
            text = f"it reads {read:,} values, and {unread:,} more like them stand unread in the page"
            yield Sign(Symptom.UNREAD, text, unread / (read + unread), has_fewer and read + unread >= _MANY)
        if skipped := self._skipped_row():
            yield Sign(Symptom.UNREAD, f"it no longer reads {quoted(skipped)}, which is still in the table", 1 / read)

    def signs_of_a_move(self, now: FieldProfile, *, has_new_values: bool) -> Iterator[Sign]:
        """Yield how the values have left a place that they were seen in only once. Each needs a second sign."""
        example = quoted(now.values[0])
        if moved := self._move(Mark.COLUMN, 1) or self._move(Mark.ROW, 1):
            yield _under_another_label(example, *moved)
        # A column of figures may be headed by its period.
        elif has_new_values and not now.reading.numbers and (headings := self.new_heading()):
            old, new = map(quoted, headings)
            text = f"its column is now headed {new} in place of {old}, and has other values for the same items"
            yield Sign(Symptom.LABEL, f"{text}, such as {example}")
        # One product may well go on sale, and have its price in another element.
        elif len(now.reading.counts) >= A_FEW and (moved := self._move(Mark.LOOK, 1)):
            yield _from_another_element(example, *moved)

    def sign_of_a_struck_amount(self, now: FieldProfile) -> Sign | None:
        """Return a sign if its amounts are struck out for the first time, while others of the same class are not."""
        old = self.usual.places(Mark.LOOK)
        if not self._has_left(old) or self.usual.moves.get(Mark.LOOK) or any(map(_STRUCK.search, old)):
            return None
        new = places_of(self.name, self.survey, Mark.LOOK)
        if not new or not all(map(_STRUCK.search, new)) or not (now.values and now.reading.numbers):
            return None
        classes = _classes_in(new[0])
        plain = (place for place in +self.survey.filled if Mark.LOOK.has(place) and not _STRUCK.search(place))
        if not classes or classes not in map(_classes_in, plain):
            return None
        text = f"it now reads {quoted(now.values[0])} from `{wording_of(new[0])}`, which is struck out"
        return Sign(Symptom.ELEMENT, text)

    def has_changed(self, symptom: Symptom) -> bool:
        """Tell whether the page is not as it has been at the field's place, in a way that bears that symptom out."""
        if not self.survey.sought[self.name]:
            return False
        # The words around a number are its unit. Around anything else, they are the value over again.
        marks = [mark for mark in Mark if mark is not Mark.AROUND or symptom is Symptom.RANGE]
        has_moved = any(self._has_left(self.usual.places(mark, 2)) for mark in marks)
        return has_moved or self.is_doubled() or self.new_heading() is not None

    def new_heading(self) -> tuple[str, str] | None:
        """Return the heading that its column had always had, and a wholly other one that has taken its place."""
        old, new = self.usual.places(Mark.COLUMN), places_of(self.name, self.survey, Mark.COLUMN)
        is_list = self.survey.sought[self.name] >= A_FEW
        if not is_list or not new or not self._has_left(old) or self.usual.moves.get(Mark.COLUMN):
            return None
        was, now = wording_of(old[0]), wording_of(new[0])
        return (was, now) if differ(was, now) else None

    def is_doubled(self) -> bool:
        """Tell whether there is now a second element of the same kind for nearly each that it reads."""
        return self.newly_unread() >= NEARLY_ALL * self.survey.sought[self.name] > 0

    def newly_unread(self) -> int:
        """Return how many values stand unread in a place of which the field used to read nearly all."""
        # Values that cannot be found in the page any more are no evidence that others are unread.
        sought = self.survey.sought[self.name]
        counts = [self.survey.filled[place] - sought - 2 * stand.unread for place, stand in self._closest_stands()]
        return max([0, *counts])

    def blanks(self) -> int:
        """Return how many of the cells or keys that it reads are there, and blank."""
        places = [place for place, _ in self._closest_stands()]
        columns = [place for place in places if Mark.COLUMN.has(place)]
        return min((self.survey.blank[place] for place in columns or places), default=0)

    @property
    def is_located(self) -> bool:
        return bool(self.usual.places(Mark.PATH) or self.usual.places(Mark.LOOK))

    def _closest_stands(self) -> Iterator[tuple[str, Stand]]:
        """Yield for each mark of the markup the place that has had the fewest other values."""
        for mark in (Mark.COLUMN, *_OF_MARKUP):
            if places := self.usual.places(mark):
                closest = min(places, key=lambda place: self.usual.stands[place].unread)
                yield closest, self.usual.stands[closest]

    def _no_longer_read(self) -> int:
        """Return how many fewer values it reads, if that is many, and the page has as many such elements as before."""
        fewer = self.usual.sought - self.survey.sought[self.name]
        if fewer < max(_MANY, 0.4 * self.usual.sought):
            return 0
        for place, stand in self._closest_stands():
            is_as_full = abs(self.survey.filled[place] - stand.filled) <= fewer / 4
            if is_as_full and self.survey.unread_at(self.name, place) - stand.unread >= 0.75 * fewer:
                return fewer
        return 0

    def _skipped_row(self) -> str | None:
        """Return the value that was first or last in a column which was always read whole, if it is now left out."""
        column = self.survey.columns.get(self.name)
        if column is None or all(self.usual.stands[place].unread for place in self.usual.places(Mark.COLUMN)):
            return None
        return next((column.others[end] for end in self.usual.ends if end in column.others), None)

    def _has_left(self, places: list[str]) -> bool:
        return bool(places) and all(self.survey.share_at(self.name, place) < 0.5 for place in places)

    def _move(self, mark: Mark, seen: int) -> tuple[str, str] | None:
        """Return the old place and the new, if the values have left one that still has values of its own."""
        old, new = self.usual.places(mark, seen), places_of(self.name, self.survey, mark)
        if not new or not self._has_left(old):
            return None
        return next(((place, new[0]) for place in old if self._is_still_there(place)), None)

    def _is_still_there(self, place: str) -> bool:
        """A heading that was reworded may live on in another table, but then it has fewer cells than it had."""
        stand = self.usual.stands[place]
        enough = NEARLY_ALL * min(stand.filled, stand.unread + self.survey.sought[self.name])
        return self.survey.filled[place] >= max(enough, 1)

    def _move_beside(self) -> tuple[str, str] | None:
        """Any of the words beside a value may be its label, so it must have left them all, and all must be there."""
        labels = [places for mark in _BESIDE if (places := self.usual.places(mark, A_FEW))]
        if self._keeps_a_label() or not all(any(map(self._is_still_there, places)) for places in labels):
            return None
        return next(filter(None, (self._move(mark, A_FEW) for mark in _BESIDE)), None)

    def _keeps_a_label(self) -> bool:
        labels = (self.usual.places(mark) for mark in (Mark.COLUMN, Mark.ROW, *_BESIDE))
        return any(places and not self._has_left(places) for places in labels)


def _under_another_label(example: str, old_place: str, new_place: str) -> Sign:
    old, new = quoted(wording_of(old_place)), quoted(wording_of(new_place))
    return Sign(Symptom.LABEL, f"it now reads {example} under {new}, though {old} is still in the page")


def _from_another_element(example: str, old_place: str, new_place: str) -> Sign:
    old, new = wording_of(old_place), wording_of(new_place)
    return Sign(Symptom.ELEMENT, f"it now reads {example} from `{new}`, though `{old}` is still in the page")


def _classes_in(look: str) -> str:
    """Return the classes of the element itself: `price.old` for `div.buy > del.price.old`."""
    return look.rpartition("> ")[2].partition(".")[2]
