"""All that the next assessment needs of a page's history. It does not grow with that.

Its stored format is spelled out below: a MessagePack map, whose keys do not follow the names in Python.
"""

import json
from dataclasses import dataclass, field, replace
from typing import Any

import msgpack

from analysis.base.measure_names import Measures
from analysis.detection.change_rate import Freshness
from analysis.detection.redesigns import Lineage, Variant
from analysis.detection.region_stats import Habits, Tally
from analysis.detection.soft_errors import Vitals
from analysis.dom.template import Template

_Stored = dict[str, Any]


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
        return _read_lineage(_unpacked(self.packed_lineage)) if self.packed_lineage else None

    def with_lineage(self, lineage: Lineage) -> "Memory":
        return replace(self, packed_lineage=_packed(_stored_lineage(lineage)), template_id=lineage.origin.id)

    def dumps(self) -> bytes:
        return _packed(
            {
                "first_id": self.first_id,
                "previous_id": self.previous_id,
                "measures": self.measures,
                "packed_lineage": self.packed_lineage,
                "template_id": self.template_id,
                "vitals": self.vitals and _stored_vitals(self.vitals),
                "habits": _stored_habits(self.habits),
                "tolerated": self.tolerated,
                "freshness": {"checked_at": self.freshness.checked_at, "gaps": self.freshness.gaps},
                "fingerprint": self.fingerprint,
                "first_fingerprint": self.first_fingerprint,
                "is_as_first": self.is_as_first,
                "outlines": {},
            }
        )

    @classmethod
    def loads(cls, data: bytes) -> "Memory":
        # Before the store's format 0003 it was JSON, which is several times as slow with so many numbers.
        # That had fewer keys, and held the templates unpacked.
        kept = json.loads(data) if data.startswith(b"{") else _unpacked(data)
        rate = kept.get("freshness")
        memory = cls(
            first_id=kept["first_id"],
            previous_id=kept["previous_id"],
            measures=kept["measures"],
            packed_lineage=kept.get("packed_lineage", b""),
            template_id=kept.get("template_id"),
            vitals=kept["vitals"] and _read_vitals(kept["vitals"]),
            habits=_read_habits(kept["habits"]),
            tolerated=kept.get("tolerated"),
            freshness=Freshness(rate["checked_at"], tuple(map(tuple, rate["gaps"]))) if rate else Freshness(),
            fingerprint=kept.get("fingerprint", ""),
            first_fingerprint=kept.get("first_fingerprint", ""),
            is_as_first=kept.get("is_as_first", False),
        )
        lineage = _with_numbers_as_keys(kept.get("lineage"))
        return memory.with_lineage(_read_lineage(lineage)) if lineage else memory


def _stored_lineage(lineage: Lineage) -> _Stored:
    origin, *others = (
        {"id": variant.id, "template": _stored_template(variant.template)}
        for variant in (lineage.origin, *lineage.others)
    )
    return {"origin": origin, "latest": _stored_template(lineage.latest), "others": others, "heat": lineage.heat}


def _read_lineage(kept: _Stored) -> Lineage:
    origin, *others = (Variant(one["id"], _read_template(one["template"])) for one in (kept["origin"], *kept["others"]))
    return Lineage(origin, _read_template(kept["latest"]), tuple(others), kept["heat"])


def _stored_template(template: Template) -> _Stored:
    return {
        "wrappers": template.wrappers,
        "names": template.names,
        "spellings": template.spellings,
        "layout": template.layout,
        "sections": template.sections,
    }


def _read_template(kept: _Stored) -> Template:
    sections = list(map(tuple, kept["sections"]))
    return Template(kept["wrappers"], kept["names"], kept["spellings"], kept["layout"], sections)


def _stored_vitals(vitals: Vitals) -> _Stored:
    return {
        "size": vitals.size,
        "closed": vitals.closed,
        "title": vitals.title,
        "nodes": vitals.nodes,
        "main_nodes": vitals.main_nodes,
        "characters": vitals.characters,
        "page_characters": vitals.page_characters,
        "asks_password": vitals.asks_password,
        "ends_in_tag": vitals.ends_in_tag,
    }


def _read_vitals(kept: _Stored) -> Vitals:
    return Vitals(
        size=kept["size"],
        closed=kept["closed"],
        title=kept["title"],
        nodes=kept["nodes"],
        main_nodes=kept["main_nodes"],
        characters=kept["characters"],
        page_characters=kept["page_characters"],
        asks_password=kept["asks_password"],
        ends_in_tag=kept.get("ends_in_tag", False),
    )


def _stored_habits(habits: Habits) -> _Stored:
    regions = {region: _stored_tally(tally) for region, tally in habits.regions.items()}
    return {"page": _stored_tally(habits.page), "regions": regions}


def _read_habits(kept: _Stored) -> Habits:
    return Habits(_read_tally(kept["page"]), {region: _read_tally(tally) for region, tally in kept["regions"].items()})


def _stored_tally(tally: Tally) -> _Stored:
    return {"seen": tally.seen, "text": tally.text, "structure": tally.structure}


def _read_tally(kept: _Stored) -> Tally:
    return Tally(kept["seen"], kept["text"], kept["structure"])


def _packed(value: _Stored) -> bytes:
    packed: bytes = msgpack.packb(value)
    return packed


def _unpacked(packed: bytes) -> Any:
    return msgpack.unpackb(packed, strict_map_key=False)


def _with_numbers_as_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {int(key) if key.isdecimal() else key: _with_numbers_as_keys(inner) for key, inner in value.items()}
    return list(map(_with_numbers_as_keys, value)) if isinstance(value, list) else value
