"""A user's scraper: its code, what it is given, and what it may do."""

import os
from dataclasses import dataclass, replace
from enum import StrEnum
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path

from analysis.base.secrets import VARIABLE

Pairs = tuple[tuple[str, str], ...]


class ScraperKind(StrEnum):
    """The values are stored."""

    CALL = "call"
    COMMAND = "command"
    SCRAPY = "scrapy"
    SELECTORS = "selectors"


CODE_KINDS = (ScraperKind.CALL, ScraperKind.COMMAND, ScraperKind.SCRAPY)  # Each is a key of a wrapper's file.


@dataclass(frozen=True)
class Scraper:
    kind: ScraperKind
    target: str  # MODULE:FUNCTION, a command line, a spider's name, or that of a file of selectors.
    source: Path
    python: Path | None = None  # A command has none.
    env: tuple[str, ...] = ()  # The names of the environment variables that it is given.
    network: bool = False  # It may make connections of its own.
    timeout: float = 60  # Seconds for one run, apart from the time spent waiting for its requests.
    memory: int = 2_048  # Megabytes.
    writable: tuple[Path, ...] = ()  # The real folders that it may write to.
    home: Path | None = None  # It may not read this.
    arguments: Pairs = ()  # A spider's. These and its settings can hold {today}, {yesterday} and ${VARIABLE}.
    settings: Pairs = ()
    allow: tuple[str, ...] = ()  # Each is a method and a pattern of URLs.
    requests: int = 50  # Its budget for one run.

    @property
    def project(self) -> "Scraper":
        """Equal for the scrapers that one runner can serve."""
        target = self.target if self.kind is ScraperKind.COMMAND else ""
        return replace(self, target=target, arguments=(), allow=(), requests=0)

    @property
    def has_callbacks(self) -> bool:
        """Whether its run is a crawl, in which each page has items of its own."""
        return self.kind is ScraperKind.SCRAPY

    @property
    def is_recorded(self) -> bool:
        """Whether its runs can be repeated. A function that makes its own connections leaves no recording."""
        return not self.network or self.kind is ScraperKind.SCRAPY

    @property
    def variables(self) -> dict[str, str]:
        """The values of the variables that it is given, each with the `${NAME}` that is stored in its place."""
        names = [*self.env, *(name for _, value in self.arguments + self.settings for name in VARIABLE.findall(value))]
        return {os.environ[name]: f"${{{name}}}" for name in names if os.environ.get(name)}

    def version(self, source_digest: str) -> str:
        """Return what stands for its source together with all that its wrapper changes about a run."""
        options = self.arguments, self.settings, self.allow, self.requests, self.network, self.env
        return sha256(repr((source_digest, options)).encode()).hexdigest()[:32]

    def may_send(self, method: str, url: str, *, is_scrapys: bool) -> bool:
        """A POST through Scrapy is a search or a login. Any other may be the upload of the scraper's results."""
        if method in ("GET", "HEAD") or (method == "POST" and is_scrapys):
            return True
        return any(
            method == allowed.upper() and any(fnmatchcase(form, pattern) for form in (url, url.partition("?")[0]))
            for allowed, _, pattern in (rule.replace("[", "[[]").partition(" ") for rule in self.allow)
        )
