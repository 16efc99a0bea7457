"""What the Python API gives back. Their attributes are public, and docs/python.md describes them."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Problem:
    wrapper: str
    page: str | None
    field: str | None
    text: str


@dataclass(frozen=True)
class WrapperCheck:
    pages: list[str]
    problems: list[Problem]

    @property
    def ok(self) -> bool:
        return not self.problems


@dataclass(frozen=True)
class SelectorRepair:
    selector: str
    status: Literal["ok", "repaired", "gone", "unsure"]
    repair: str | None
    confidence: float | None
    reasons: list[str]
    old_values: list[str]
    new_values: list[str]


@dataclass(frozen=True)
class ScraperFix:
    status: Literal["ok", "patched", "broken"]
    patch: str | None
    problems: list[str]
    places: list[str]
    works_on_old_page: bool | None
    items_before: list[dict[str, Any]]
    items_after: list[dict[str, Any]]
    items_patched: list[dict[str, Any]]
