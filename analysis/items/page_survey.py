"""Where in a page a scraper's values stand, and what else stands in such places."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum


class Mark(StrEnum):
    """A way to say where a value stands. A place is one of these and its text, as in `column:Price`."""

    COLUMN = "column"  # The heading above its cell.
    ROW = "row"  # The heading at the start of its row.
    BEFORE = "before"  # The words just before its element.
    AFTER = "after"
    AROUND = "around"  # The words around a number, in its own element.
    LOOK = "look"  # The tags and classes of its element and of the parent.
    PATH = "path"  # The tags or the keys from the root down to it.
    AMONG = "among"  # The looks of its element's siblings.

    def place(self, text: str, look: str = "") -> str:
        """Return a place. With a `look`, the label counts only beside such an element."""
        return self + ":" + (f"{text}\t{look}" if look else text)

    def has(self, place: str) -> bool:
        return place.startswith(f"{self}:")


def wording_of(place: str) -> str:
    return place.partition(":")[2].partition("\t")[0]


@dataclass(frozen=True)
class TableColumn:
    """A field whose values name the rows of a table."""

    ends: tuple[int, int]  # The hashes of its first and last value.
    others: dict[int, str]  # The texts of the table's other cells, by their hashes.


@dataclass(frozen=True)
class PageSurvey:
    filled: Counter[str] = field(default_factory=Counter)  # By place, the elements or keys that have a value.
    blank: Counter[str] = field(default_factory=Counter)
    sought: Counter[str] = field(default_factory=Counter)  # By field, the values that were looked for.
    read: dict[str, Counter[str]] = field(default_factory=dict)  # By field and place, how many of them are there.
    container: str | None = None  # The place of the element that holds the items.
    columns: dict[str, TableColumn] = field(default_factory=dict)  # By field.

    def share_at(self, name: str, place: str) -> float:
        """Return the share of that field's values that stand there."""
        return self.read[name][place] / self.sought[name] if self.sought[name] else 0

    def unread_at(self, name: str, place: str) -> int:
        """Return how many values stand there that the field does not have."""
        return max(self.filled[place] - self.read.get(name, Counter())[place], 0)

    def has(self, place: str) -> bool:
        return bool(self.filled[place] or self.blank[place])

    def without_looks(self, names: Collection[str]) -> "PageSurvey":
        """Return it with no word on the kind of element that those fields are read from."""
        read = dict(self.read)
        for name in read.keys() & names:
            read[name] = Counter({place: count for place, count in read[name].items() if not Mark.LOOK.has(place)})
        return replace(self, read=read)


def joined_survey(surveys: Sequence[PageSurvey]) -> PageSurvey:
    """Return one survey of all those pages."""
    whole = PageSurvey(container=next((survey.container for survey in surveys if survey.container), None))
    for survey in surveys:
        whole.filled.update(survey.filled)
        whole.blank.update(survey.blank)
        whole.sought.update(survey.sought)
        for name, places in survey.read.items():
            whole.read.setdefault(name, Counter()).update(places)
    return whole
