"""What a selector tells of its field beside the values, and what that has been like. Code tells nothing of the kind."""

from dataclasses import dataclass, field

from analysis.items.amounts import Range

NOTHING = "it matches nothing"
_SETTINGS_KEPT = 8


@dataclass(frozen=True)
class FieldReading:
    key: str  # It changes when an edit makes the field read something else.
    selector: str = ""
    is_optional: bool = False
    count: int = 0  # Its values, or its rows.
    values: tuple[str, ...] = ()  # The first few, cut short.
    rows: int | None = None  # For a nested field, those in which it has a value.
    lack: str | None = None  # Why it has no value. A list of JSON that is there and empty lacks nothing.
    has_fault: bool = False  # It is a step after the selector, or a limit, that leaves it without one.
    label: str = ""  # The words just before its first element, or the heading of that element's column.
    setting: str = ""  # The tags and names around that element.
    has_moved: bool = False  # What it used to read was sought in the page, and is not what it reads now.

    def reads_as(self, other: "FieldReading") -> bool:
        """Tell whether the two begin with the same values, and have as many."""
        return (self.values, self.count) == (other.values, other.count)

    @property
    def number(self) -> float:
        """Its count, which for a nested field is that of one row."""
        return self.count / (self.rows or 1)


@dataclass(frozen=True)
class ReadingExpectation:
    numbers: Range = field(default_factory=Range)
    settings: tuple[str, ...] = ()
    label: str | None = None  # Empty once it has varied.

    def after(self, reading: FieldReading) -> "ReadingExpectation":
        settings = tuple(dict.fromkeys([reading.setting, *self.settings]))[:_SETTINGS_KEPT]
        label = reading.label if self.label in (None, reading.label) else ""
        return ReadingExpectation(self.numbers.after(reading.number), settings, label)

    def is_elsewhere(self, reading: FieldReading) -> bool:
        """Tell whether the markup or the label at the field's first element is unlike any before."""
        return bool(self.settings) and (reading.setting not in self.settings or self.has_other_label(reading))

    def has_other_label(self, reading: FieldReading) -> bool:
        return bool(self.label) and self.label != reading.label
