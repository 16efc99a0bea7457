"""All that the next assessment needs of a page's history. Its size is bounded."""

import json
from dataclasses import dataclass, field

from analysis.freshness import Freshness
from analysis.habits import Habits
from analysis.judging import Lineage
from analysis.measures import Measures
from analysis.stand_ins import Vitals


@dataclass(frozen=True)
class Memory:
    first_id: int | None = None
    previous_id: int | None = None
    measures: Measures = field(default_factory=dict)
    lineage: Lineage | None = None
    vitals: Vitals | None = None
    habits: Habits = field(default_factory=Habits)
    tolerated: str | None = None  # The failure, such as a status, of a capture that the user accepted.
    freshness: Freshness = field(default_factory=Freshness)
    fingerprint: str = ""  # Of the previous capture's view.
    is_as_first: bool = False  # Whether that has the tree and names of the first.

    def dumps(self) -> bytes:
        return json.dumps(self, default=vars, separators=(",", ":")).encode()

    @classmethod
    def loads(cls, data: bytes) -> "Memory":
        kept = json.loads(data)
        kept["lineage"] = kept["lineage"] and Lineage.from_json(kept["lineage"])
        kept["vitals"] = kept["vitals"] and Vitals(**kept["vitals"])
        kept["habits"] = Habits.from_json(kept["habits"])
        kept["freshness"] = Freshness.from_json(kept.get("freshness"))
        return cls(**kept)
