"""What is kept of one run of a scraper on one capture."""

import json
from dataclasses import dataclass
from hashlib import sha256
from itertools import chain

from analysis.base.plain_text import one_line
from analysis.items.output import ScraperOutput

_MOST_FIELDS = 100
_LONGEST_NAME = 100
_BLANKS: tuple[object, ...] = (None, "", [], {})


@dataclass(frozen=True)
class RunSummary:
    source_digest: str
    item_count: int
    request_count: int
    filled: dict[str, int]  # For each key of the items, how many of them have a value for it.
    digests: dict[str, str]  # For each key, equal for the same values in the same order.
    problem: str | None = None

    @property
    def outcome_key(self) -> str:
        return f"{_digest(self.digests)} {self.request_count} {self.problem}"


def summary_of(output: ScraperOutput, source_digest: str, problem: str | None = None) -> RunSummary:
    keys = list(dict.fromkeys(chain.from_iterable(output.items)))[:_MOST_FIELDS]
    columns = {one_line(key, _LONGEST_NAME): [item.get(key) for item in output.items] for key in keys}
    filled = {name: sum(value not in _BLANKS for value in values) for name, values in columns.items()}
    digests = {name: _digest(values) for name, values in columns.items()}
    return RunSummary(source_digest, len(output.items), len(output.requests), filled, digests, problem)


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
