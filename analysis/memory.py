"""All that the next assessment needs of a page's history. Its size is bounded."""

import json
from dataclasses import dataclass, field
from typing import Any

import msgpack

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
    # Of the views of the previous and the first capture.
    fingerprint: str = ""
    first_fingerprint: str = ""
    is_as_first: bool = False  # Whether the previous capture has the tree and names of the first.
    # By fingerprint. They are stored apart, since they change less often. Without one, its capture is parsed again.
    outlines: dict[str, bytes] = field(default_factory=dict, compare=False, repr=False)

    def dumps(self) -> bytes:
        packed: bytes = msgpack.packb(vars(self) | {"outlines": {}}, default=vars)
        return packed

    @classmethod
    def loads(cls, data: bytes) -> "Memory":
        # Before the store's format 0003 it was JSON, which is several times as slow with so many numbers.
        if data.startswith(b"{"):
            kept = json.loads(data)
            kept["lineage"] = kept["lineage"] and _with_numbers_as_keys(kept["lineage"])
        else:
            kept = msgpack.unpackb(data, strict_map_key=False)
        kept["lineage"] = kept["lineage"] and Lineage.from_plain(kept["lineage"])
        kept["vitals"] = kept["vitals"] and Vitals(**kept["vitals"])
        kept["habits"] = Habits.from_plain(kept["habits"])
        kept["freshness"] = Freshness.from_plain(kept.get("freshness"))
        return cls(**kept)


def _with_numbers_as_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {int(key) if key.isdecimal() else key: _with_numbers_as_keys(inner) for key, inner in value.items()}
    return list(map(_with_numbers_as_keys, value)) if isinstance(value, list) else value
