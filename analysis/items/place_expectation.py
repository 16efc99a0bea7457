"""Where in the page a field's values have always stood."""

from collections import Counter
from dataclasses import dataclass, field, replace

from analysis.items.page_survey import Mark, PageSurvey

NEARLY_ALL = 0.8
_PLACES_FOR_A_MARK = 3


@dataclass(frozen=True)
class Stand:
    seen: int = 1  # The readings in a row in which the values stood there, not counting repeats.
    unread: int = 0  # The most other values that have stood there too.
    filled: int = 0  # All the values that stood there in the latest reading.


@dataclass(frozen=True)
class PlaceExpectation:
    stands: dict[str, Stand] = field(default_factory=dict)  # By place.
    moves: dict[str, int] = field(default_factory=dict)  # By mark, how often the values have left all its places.
    sought: int = 0  # How many values the latest reading had.
    ends: tuple[int, ...] = ()  # The hashes of its first and last, if they name the rows of a table.

    def after(self, name: str, survey: PageSurvey | None, *, is_new: bool) -> "PlaceExpectation":
        """`is_new` says that the values differ from the last, and so bear their places out."""
        if survey is None or not survey.sought[name]:
            return self
        stands, moves = {}, dict(self.moves)
        for mark in Mark:
            present = places_of(name, survey, mark)
            kept = [place for place in present if place in self.stands]
            if not kept and self.places(mark):
                moves[mark.value] = moves.get(mark, 0) + 1
            for place in kept or present[:_PLACES_FOR_A_MARK]:
                before = self.stands.get(place, Stand(seen=0))
                unread = max(before.unread, survey.unread_at(name, place))
                stands[place] = Stand(max(before.seen + is_new, 1), unread, survey.filled[place])
        ends = survey.columns[name].ends if name in survey.columns else ()
        return PlaceExpectation(stands, moves, survey.sought[name], ends)

    def of_labels(self) -> "PlaceExpectation":
        """Return it without the kinds of element that the values stood in."""
        stands = {place: stand for place, stand in self.stands.items() if not Mark.LOOK.has(place)}
        return replace(self, stands=stands)

    def for_one_page(self) -> "PlaceExpectation":
        """Return the places, without the number of values and the table's ends, which are those of all the pages."""
        return PlaceExpectation(self.stands, self.moves)

    def places(self, mark: Mark, seen: int = 1) -> list[str]:
        """Return those that have held for so many readings. Each time that the values moved, it takes longer."""
        needed = seen + 10 * self.moves.get(mark, 0) ** 2 if seen > 1 else 1
        return [place for place, stand in self.stands.items() if mark.has(place) and stand.seen >= needed]


def places_of(name: str, survey: PageSurvey, mark: Mark) -> list[str]:
    """Return the places in which nearly all of a field's values stand, first those with the fewest others."""
    read = survey.read.get(name, Counter())
    places = [place for place in read if mark.has(place) and survey.share_at(name, place) >= NEARLY_ALL]
    return sorted(places, key=lambda place: (-read[place], survey.unread_at(name, place)))
