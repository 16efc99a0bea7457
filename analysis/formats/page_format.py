"""What each format does for the analysis. Nothing that uses a format asks which one it has."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from analysis.base.outages import Outage
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.diff.alignment import Alignment, align
from analysis.dom.parsed_page import ParsedPage
from analysis.dom.template import Template
from analysis.dom.tree import StructureTree


@dataclass(frozen=True)
class PageText:
    title: str = ""
    keywords: str = ""
    description: str = ""
    language: str | None = None
    body: str = ""
    main: str = ""  # The body without header, footer, navigation and the like.

    @property
    def searched(self) -> str:
        return f"{self.title} {self.body}".strip()


@dataclass(frozen=True)
class PageSizes:
    """A page's sizes, which its next capture is held against. A format fills in those that it has use for."""

    size: int = 0
    closed: bool = False
    title: str = ""
    heading: str = ""  # The first of its main content.
    nodes: int = 0
    main_nodes: int = 0
    characters: int = 0
    page_characters: int = 0
    asks_password: bool = False
    ends_in_tag: bool = False


@dataclass(frozen=True, order=True)
class Loss:
    """The strongest sign of a redesign. At a strength of 1 it is one."""

    strength: float = 0.0
    words: str = field(default="", compare=False)


@dataclass(frozen=True)
class Start:
    """What is remembered of a baseline's first capture."""

    template: Template
    sizes: PageSizes
    remark: str = ""


@dataclass(frozen=True)
class Change:
    """A capture, the good one before it, and what is remembered of the page."""

    page_input: PageInput
    previous: PageInput
    before: ParsedPage
    after: ParsedPage
    options: AnalysisOptions
    usual: Template
    volatility: Mapping[int, float]
    usual_sizes: PageSizes | None
    was_empty: bool  # The capture before showed an empty list, so `usual` is from an earlier one.

    @cached_property
    def alignment(self) -> Alignment:
        return align(self.before.tree, self.after.tree)

    @property
    def same_form(self) -> bool:
        return self.before.tree.root.form == self.after.tree.root.form


@dataclass(frozen=True)
class Difference:
    """What a format makes of a change."""

    sizes: PageSizes | None
    template: Template | None = None  # The one to remember. None if the usual one still stands.
    loss: Loss = Loss()
    outage: Outage | None = None
    summary: str = ""  # It makes the change at least minor, and stands in for the words of the edits.
    details: tuple[str, ...] = ()  # Those that are known without more work.
    is_empty: bool = False
    is_first_full: bool = False  # The list had been empty so far, so its template shows only now.


class Format(Protocol):
    title: str

    def too_large(self, body: bytes, max_nodes: int) -> str | None:
        """Why the body is not to be parsed."""

    def parse(self, body: bytes, content_type: str | None, options: AnalysisOptions) -> ParsedPage:
        """With the region and the ignored parts applied."""

    def text(self, parsed: ParsedPage) -> PageText: ...

    def outage(self, page_input: PageInput, whole: ParsedPage) -> Outage | None:
        """Why it cannot be the page, with no history to go by."""

    def start(self, page_input: PageInput, parsed: ParsedPage) -> Start: ...

    def compare(self, change: Change) -> Difference: ...

    def align(self, old: StructureTree, new: StructureTree) -> Alignment:
        """Return the edits that a user is shown."""

    def distance(self, one: Template, other: Template) -> float:
        """About 0 for the same template, and 1 or more for a redesign either way."""

    def drift(self, origin: Template, template: Template, volatility: Mapping[int, float]) -> Loss:
        """What small steps have added up to."""

    def reason(self, loss: Loss) -> str:
        """For a major change."""

    def summary(self, change: Change) -> str:
        """For a lesser one. Empty if the tree and its names are the same."""

    def details(self, change: Change) -> tuple[str, ...]: ...
