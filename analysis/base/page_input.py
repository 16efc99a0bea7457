"""A capture as the analysis is given it, and the choices of how to look at it. Importing this loads no parser."""

from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from typing import Literal

from analysis.base.format_names import FormatName
from analysis.base.verdicts import Verdict

Parser = Literal["fast", "html5lib"]
Sensitivity = Literal["low", "normal", "high"]

MAX_NODES = 500_000


@dataclass(frozen=True)
class PageInput:
    body: bytes | None
    capture_id: int = 0
    content_type: str | None = None
    status: int | None = None
    error: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    # Two captures that were asked for in different ways are not compared.
    request_key: str | None = None
    accepted: bool = False  # The user made it the start of a baseline.
    date: str | None = None  # The day on which it was captured.
    asked_url: str | None = None
    url: str | None = None  # Where the fetch ended.
    moved: bool = False  # Whether a permanent redirect led there.
    # Its verdict from before a prune. The captures that it was compared with then are gone.
    kept_verdict: Verdict | None = None


@dataclass(frozen=True)
class AnalysisOptions:
    """The user's choices of how a page is looked at. A series is rebuilt when they change."""

    parser: Parser = "fast"
    region: str | None = None
    ignore: tuple[str, ...] = ()
    sensitivity: Sensitivity = "normal"
    max_nodes: int = MAX_NODES
    format: FormatName | None = None  # By default, that of the page's first good capture.

    @property
    def whole(self) -> "AnalysisOptions":
        return replace(self, region=None, ignore=())

    @cached_property
    def key(self) -> str:
        """Stored with what was derived. If the hashed text changes, every page's history is analysed again."""
        return sha256(repr(astuple(self)).encode(errors="replace")).hexdigest()[:16]
