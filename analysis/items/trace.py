"""The queries that a scraper made in one run, and the trees that it made them on."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple


@dataclass(frozen=True, order=True)
class Place:
    """A place in the scraper's source. The columns count UTF-8 bytes, as `ast` does, and need Python 3.11."""

    file: str  # Relative to the source folder, with forward slashes.
    line: int
    end_line: int | None = field(default=None, compare=False)
    column: int | None = field(default=None, compare=False)
    end_column: int | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class TreeRow(NamedTuple):
    """An element. A tree is a list of these in document order, with the root first."""

    tag: str
    attributes: dict[str, str]
    parent: int  # The index of its row, or -1.
    text: str
    tail: str


@dataclass(frozen=True)
class QueryCall:
    scope: int  # The row of the element that it started from.
    matches: list[int]  # The rows of the elements that its results came from.
    results: int


@dataclass(frozen=True)
class TracedQuery:
    """One query at one place on one tree, with all its calls: a loop over rows makes one for each row."""

    library: Literal["parsel", "lxml", "bs4", "json"]
    method: str  # Such as "css", "XPath" or "find_all". For JSON, "key" or "jmespath".
    arguments: list[Any]  # As JSON. Whatever JSON cannot hold is {"repr": TEXT}.
    keywords: dict[str, Any]
    stack: list[Place]  # The frames in the source folder, the innermost first.
    compiled_at: Place | None  # For a query that was compiled before it was run.
    tree: int | None  # An index in Trace.trees. A query on text has none.
    calls: list[QueryCall]

    @property
    def results(self) -> int:
        return sum(call.results for call in self.calls)


@dataclass(frozen=True)
class Trace:
    queries: list[TracedQuery] = field(default_factory=list)  # In the order of their first calls.
    trees: list[list[TreeRow]] = field(default_factory=list)  # Each as it was when it was first queried.
