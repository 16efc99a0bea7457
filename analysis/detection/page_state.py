"""All that the next assessment needs of a page's history. It does not grow with that."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

import msgpack

from analysis.base.measure_names import Measures
from analysis.detection.change_rate import Freshness
from analysis.detection.redesigns import Lineage
from analysis.detection.region_stats import Habits
from analysis.detection.soft_errors import Vitals


@dataclass(frozen=True)
class Memory:
    first_id: int | None = None
    previous_id: int | None = None
    measures: Measures = field(default_factory=dict)
    # Most of a memory's bulk. It stays packed until it is asked for, which in a round only the worker does.
    packed_lineage: bytes = field(default=b"", repr=False)
    template_id: int | None = None  # That of the lineage's origin.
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

    @property
    def lineage(self) -> Lineage | None:
        """Unpacked anew each time."""
        return Lineage.from_plain(_unpacked(self.packed_lineage)) if self.packed_lineage else None

    def with_lineage(self, lineage: Lineage) -> "Memory":
        return replace(self, packed_lineage=_packed(lineage), template_id=lineage.origin.id)

    def dumps(self) -> bytes:
        return _packed(vars(self) | {"outlines": {}})

    @classmethod
    def loads(cls, data: bytes) -> "Memory":
        # Before the store's format 0003 it was JSON, which is several times as slow with so many numbers.
        kept = json.loads(data) if data.startswith(b"{") else _unpacked(data)
        lineage = _with_numbers_as_keys(kept.pop("lineage", None))
        kept["vitals"] = kept["vitals"] and Vitals(**kept["vitals"])
        kept["habits"] = Habits.from_plain(kept["habits"])
        kept["freshness"] = Freshness.from_plain(kept.get("freshness"))
        memory = cls(**kept)
        return memory.with_lineage(Lineage.from_plain(lineage)) if lineage else memory


def _packed(value: object) -> bytes:
    packed: bytes = msgpack.packb(value, default=vars)
    return packed


def _unpacked(packed: bytes) -> Any:
    return msgpack.unpackb(packed, strict_map_key=False)


def _with_numbers_as_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {int(key) if key.isdecimal() else key: _with_numbers_as_keys(inner) for key, inner in value.items()}
    return list(map(_with_numbers_as_keys, value)) if isinstance(value, list) else value
