"""How many wrappers have each status, and why some are not ok. The overview and the report open with it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from reports.data.scraper_summary import ScraperSummary, by_cause, title_of

STATUSES = ("ok", "broken", "down", "unwatched")


class WrapperStatus(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def status(self) -> str: ...
    @property
    def why(self) -> str | None: ...


@dataclass(frozen=True)
class Cause:
    """Wrappers that are not ok, all for one reason."""

    status: str
    why: str
    names: tuple[str, ...]
    summary: ScraperSummary | None = None  # Of their break, while it has an unresolved incident.

    @property
    def title(self) -> str:
        return title_of(self.names[0], len(self.names) - 1)


@dataclass(frozen=True)
class Coverage:
    counts: dict[str, int]  # For every status.
    causes: list[Cause]  # The broken come first, then those that are down.

    @property
    def total(self) -> int:
        return sum(self.counts.values())


def coverage_from(wrappers: Iterable[WrapperStatus], summaries: Iterable[ScraperSummary]) -> Coverage:
    """Count the wrappers, and group those that are not ok. The summaries only add to what their statuses say."""
    counts = dict.fromkeys(STATUSES, 0)
    troubled = {}
    for wrapper in wrappers:
        counts[wrapper.status] += 1
        if wrapper.status != "ok":
            troubled[wrapper.name] = wrapper
    broken = {name for name, wrapper in troubled.items() if wrapper.status == "broken"}
    ongoing = [summary for summary in summaries if summary.name in broken and not summary.ended_at]
    causes = [
        Cause("broken", summary.reason, (summary.name, *summary.others), summary) for summary in by_cause(ongoing)
    ]
    for summary in ongoing:
        del troubled[summary.name]
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, wrapper in troubled.items():
        alike[str(wrapper.status), wrapper.why or ""].append(name)
    others = [Cause(status, why, tuple(names)) for (status, why), names in alike.items()]
    others.sort(key=lambda cause: (STATUSES.index(cause.status), -len(cause.names)))
    return Coverage(counts, causes + others)
