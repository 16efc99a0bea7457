"""What every kind of wrapper does. tests/monitor/wrappers/test_kinds.py holds each kind to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from analysis.items.findings import FieldRepair, Findings, Offer
from analysis.items.output import Item
from analysis.items.recording import Answer
from analysis.items.run_checks import RunExpectation
from monitor.home import Home
from monitor.scrapers.answers import Answers
from monitor.scrapers.run_log import Result
from monitor.wrappers.registry import Project, Wrapper
from monitor.wrappers.status import WrapperStatus
from snapshots.tables.pages import Page

Record = dict[str, Any]
Period = tuple[datetime | None, datetime | None]
AUDIT_COLUMNS = ("page", "field", "selector", "rating", "worked", "captures", "sturdier", "sturdier_worked")


class Past(Protocol):
    """What came before the page that a wrapper was given."""

    def pages(self) -> Iterator[Answer]:
        """Yield the page as it was on earlier days, first on those on which the wrapper worked, the newest first."""

    def is_suspect(self, path: str) -> bool:
        """Tell whether that field was broken already, or the page has been redesigned."""


@dataclass(frozen=True)
class Proposal:
    findings: Findings = field(default_factory=Findings)
    digests: dict[str, str] | None = None  # Of the files that its patch changes, as they are.
    repairs: dict[str, dict[str, FieldRepair]] = field(default_factory=dict)  # By part, and by the field's path.
    # The other wrappers that it holds for, each with its items under the patch.
    alike: list[tuple[WrapperStatus, list[Item]]] = field(default_factory=list)


class Kind(Protocol):
    """One wrapper, with its source as it was at one moment."""

    @property
    def digest(self) -> str:
        """It changes with any edit of the source, which the spiders of a project share."""

    @property
    def version(self) -> str:
        """It changes with whatever can change a run."""

    @property
    def is_pure(self) -> bool:
        """Whether the same page always gives the same items, so that no run needs repeating."""

    def is_edited(self) -> bool:
        """Tell whether the source has changed since that moment."""

    def run(self, answers: Answers) -> Result:
        """Run it once."""

    def examine(self, result: Result, usual: RunExpectation, past: Past) -> tuple[Result, RunExpectation]:
        """Return the run and what is expected of it, with any evidence that is too costly to gather every day."""

    def propose(self, home: Home, status: WrapperStatus, chosen: dict[int, str]) -> Proposal:
        """Look into its break, and for a patch. `chosen` are the selectors that a user gave. No file is changed."""

    def edits(self, home: Home, status: WrapperStatus, offer: Offer) -> list[Path]:
        """Return the files that the offer's patch changes. Raise InputError if it no longer fits them."""

    def apply(self, home: Home, status: WrapperStatus, offer: Offer) -> None:
        """Write the offer's patch. Raise InputError, and write nothing, if that is not just what was shown."""

    def write_failing_case(self, home: Home, status: WrapperStatus, folder: Path) -> None:
        """Write all that it takes to see its break again."""


class UsedSelector(NamedTuple):
    wrapper: str
    field: str  # Its path, or for code its FILE:LINE.
    selector: str
    is_brittle: bool  # It leans on positions, or on names that a build tool made.
    regex: str | None = None
    jmespath: str | None = None
    optional: bool | None = None
    engine: str | None = None


class Listing(Protocol):
    """What is shown of one project's wrappers. It needs no source on this machine, and changes nothing."""

    @property
    def source_columns(self) -> tuple[str, ...]:
        """The keys that say where a record of `extracted` is from."""

    @property
    def data_column(self) -> str:
        """The key that has the record's data."""

    def registration_lines(self, project: Project) -> list[str]:
        """Return what to tell the user who has just added it."""

    def field_count(self, status: WrapperStatus) -> int:
        """Return how many fields the wrapper has."""

    def selectors(self, home: Home, wrappers: Sequence[Wrapper]) -> Iterator[UsedSelector]:
        """Yield the selectors that they use, as far as those can be known."""

    def audit(self, home: Home, wrappers: Sequence[Wrapper], pages: Sequence[Page]) -> Iterator[Record]:
        """Yield a rating of each selector, with `AUDIT_COLUMNS`. With no `pages`, those that it is given count."""

    def extracted(
        self, home: Home, wrappers: Sequence[Wrapper], pages: Sequence[Page], period: Period
    ) -> Iterator[Record]:
        """Yield what they read in that period, from those pages or else from all."""

    def value_lines(self, record: Record) -> Iterator[Record]:
        """Yield the `field`, `row` and `value` of each value in a record of `extracted`."""
