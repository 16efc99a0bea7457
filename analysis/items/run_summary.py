"""What is kept of one run of a scraper on one capture."""

import json
from collections import Counter
from dataclasses import dataclass
from hashlib import sha256

from analysis.base.plain_text import one_line
from analysis.items.output import ScraperOutput

_MOST_FIELDS = 100
_LONGEST_NAME = 100


@dataclass(frozen=True)
class RunSummary:
    source_digest: str
    item_count: int
    request_count: int
    filled: dict[str, int]  # For each key of the items, how many of them have a value for it.
    items_digest: str  # Equal for the same items in the same order.
    problem: str | None = None


def summary_of(output: ScraperOutput, source_digest: str, problem: str | None = None) -> RunSummary:
    filled: Counter[str] = Counter()
    for item in output.items:
        for key, value in item.items():
            if (name := one_line(key, _LONGEST_NAME)) in filled or len(filled) < _MOST_FIELDS:
                filled[name] += value not in (None, "", [], {})
    digest = sha256(json.dumps(output.items, sort_keys=True).encode()).hexdigest()[:16]
    return RunSummary(source_digest, len(output.items), len(output.requests), dict(filled), digest, problem)
