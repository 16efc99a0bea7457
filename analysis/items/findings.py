"""What was found out about a broken scraper, in the form in which it is kept and shown."""

from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from itertools import islice
from typing import Any

from analysis.base.plain_text import one_line
from analysis.items.output import Item
from analysis.items.scraper_state import Blame

_ITEMS_SHOWN = 3
_KEYS_SHOWN = 30
_LONGEST_VALUE = 120
_DEEPEST = 3


@dataclass(frozen=True)
class SourceLine:
    place: str  # FILE:LINE
    text: str
    field: str | None = None
    note: str = ""  # Why it is suspected.


@dataclass(frozen=True)
class FieldRepair:
    """What came of looking for one selector's field again."""

    status: str
    reason: str
    selector: str | None = None
    old_values: list[str] = field(default_factory=list)
    new_values: list[str] = field(default_factory=list)  # What the new selector gives.
    candidates: list[str] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)  # The names of the other captures on which it finds something.
    failed: list[str] = field(default_factory=list)
    confidence: float | None = None  # The chance that the new selector's values are the right ones.
    reasons: list[str] = field(default_factory=list)
    # The words that stand just before the first value, or its column's heading.
    old_label: str = ""
    new_label: str = ""


@dataclass(frozen=True)
class Findings:
    blame: Blame = Blame.UNKNOWN
    fields: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    error: str | None = None
    lines: list[SourceLine] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # What else the search has to say, a line each.
    items_before: list[Item] = field(default_factory=list)
    items_after: list[Item] = field(default_factory=list)
    items_patched: list[Item] = field(default_factory=list)
    diff: str | None = None
    confidence: float | None = None  # Of the least sure of the patch's new selectors.
    works_on_old_page: bool | None = None
    left_broken: list[str] = field(default_factory=list)  # The names of pages that the patch does not mend.
    newly_broken: list[str] = field(default_factory=list)  # Those that work now, and would not with it.
    may_be_right: bool = False  # The user can say that its items are right.
    is_sought: bool = False  # The search for a patch has yet to end.
    siblings_mended: int = 0  # Other scrapers that broke at the same line, and that it was seen to mend.
    siblings_tried: int = 0  # Others that use the line and still work, and were seen to read the same with it.

    @property
    def patch_id(self) -> str | None:
        return sha256(self.diff.encode(errors="replace")).hexdigest()[:8] if self.diff else None


@dataclass(frozen=True)
class Offer:
    """The findings about a scraper that is broken now, and the patch that `wrapper accept` would apply."""

    key: str  # Stands for the source and the symptoms. They are looked into again when it changes.
    made_at: datetime
    part: str  # Of the scraper's work, in which the break was looked into.
    run_id: int | None  # The latest of the runs that showed the break then.
    findings: Findings
    digests: dict[str, str] | None = None  # Of the files that the patch changes, as they were.
    lost: float = 0.0  # The share of the scraper's data.
    chosen: dict[int, str] = field(default_factory=dict)  # The selectors that a user gave, by the query's id.
    repairs: dict[str, dict[str, FieldRepair]] = field(default_factory=dict)  # By part, and by the field's path.


def sample_of(items: list[Item], start: int = 0) -> list[Item]:
    """Return a few of the items, small enough to keep and safe to show."""
    return [_cut(item, 0) for item in items[start : start + _ITEMS_SHOWN]]


def _cut(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return one_line(value, _LONGEST_VALUE)
    if isinstance(value, float) and value - value != 0:  # PostgreSQL's JSON has no NaN and no infinity.
        return str(value)
    if not isinstance(value, dict | list) or not value:
        return value
    if depth >= _DEEPEST:
        return "…"
    if isinstance(value, list):
        return [_cut(inner, depth + 1) for inner in value[:_ITEMS_SHOWN]] + ["…"] * (len(value) > _ITEMS_SHOWN)
    pairs = islice(value.items(), _KEYS_SHOWN // (depth + 1) ** 2)
    return {one_line(key, _LONGEST_VALUE): _cut(inner, depth + 1) for key, inner in pairs}
