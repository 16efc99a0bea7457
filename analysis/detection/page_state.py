"""All that the next assessment needs of a page's history. It does not grow with that.

Its stored format is spelled out below: a MessagePack map, whose keys do not follow the names in Python.
It is read only under the `ANALYSIS_VERSION` that wrote it.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import msgpack

from analysis.base.format_names import FormatName
from analysis.base.measure_names import Measures
from analysis.detection.change_rate import ChangeRate
from analysis.detection.redesigns import TemplateHistory, Variant
from analysis.detection.redirects import Landing
from analysis.detection.region_stats import ChangeCounts, RegionStats
from analysis.dom.template import KeyPath, Template
from analysis.formats.page_format import PageSizes

_Stored = dict[str, Any]


@dataclass(frozen=True)
class PageState:
    first_id: int | None = None
    previous_id: int | None = None
    measures: Measures = field(default_factory=dict)
    # Most of a page state's bulk. It stays packed until it is asked for, which in a round only the worker does.
    packed_history: bytes = field(default=b"", repr=False)
    template_id: int | None = None  # That of the history's origin.
    sizes: PageSizes | None = None
    region_stats: RegionStats = field(default_factory=RegionStats)
    tolerated: str | None = None  # The failure, such as a status, of a capture that the user accepted.
    change_rate: ChangeRate = field(default_factory=ChangeRate)
    # Of the trees of the previous and the first capture.
    fingerprint: str = ""
    first_fingerprint: str = ""
    is_as_first: bool = False  # Whether the previous capture has the tree and names of the first.
    format: FormatName = "html"
    is_empty: bool = False  # Whether the previous capture showed an empty list.
    landing: Landing = field(default_factory=Landing)
    # By fingerprint. They are stored apart, since they change less often. Without one, its capture is parsed again.
    packed_trees: dict[str, bytes] = field(default_factory=dict, compare=False, repr=False)

    @property
    def history(self) -> TemplateHistory | None:
        """Unpacked anew each time."""
        return _read_lineage(_unpacked(self.packed_history)) if self.packed_history else None

    def with_history(self, history: TemplateHistory) -> "PageState":
        return replace(self, packed_history=_packed(_stored_lineage(history)), template_id=history.origin.id)

    def dumps(self) -> bytes:
        landing = self.landing
        return _packed(
            {
                "first_id": self.first_id,
                "previous_id": self.previous_id,
                "measures": self.measures,
                "packed_lineage": self.packed_history,
                "template_id": self.template_id,
                "vitals": self.sizes and _stored_vitals(self.sizes),
                "habits": _stored_habits(self.region_stats),
                "tolerated": self.tolerated,
                "freshness": {"checked_at": self.change_rate.checked_at, "gaps": self.change_rate.gaps},
                "fingerprint": self.fingerprint,
                "first_fingerprint": self.first_fingerprint,
                "is_as_first": self.is_as_first,
                "format": self.format,
                "is_empty": self.is_empty,
                "landing": [landing.address, landing.strayed_to, landing.strays, landing.left_template],
            }
        )

    @classmethod
    def loads(cls, data: bytes) -> "PageState":
        kept = _unpacked(data)
        return cls(
            first_id=kept["first_id"],
            previous_id=kept["previous_id"],
            measures=kept["measures"],
            packed_history=kept["packed_lineage"],
            template_id=kept["template_id"],
            sizes=kept["vitals"] and _read_vitals(kept["vitals"]),
            region_stats=_read_habits(kept["habits"]),
            tolerated=kept["tolerated"],
            change_rate=ChangeRate(kept["freshness"]["checked_at"], tuple(map(tuple, kept["freshness"]["gaps"]))),
            fingerprint=kept["fingerprint"],
            first_fingerprint=kept["first_fingerprint"],
            is_as_first=kept["is_as_first"],
            format=kept["format"],
            is_empty=kept["is_empty"],
            landing=Landing(*kept["landing"]),
        )


def _stored_lineage(history: TemplateHistory) -> _Stored:
    origin, *others = map(_stored_variant, (history.origin, *history.others))
    return {"origin": origin, "latest": _stored_template(history.latest), "others": others, "heat": history.volatility}


def _read_lineage(kept: _Stored) -> TemplateHistory:
    origin, *others = map(_read_variant, (kept["origin"], *kept["others"]))
    return TemplateHistory(origin, _read_template(kept["latest"]), tuple(others), kept["heat"])


def _stored_variant(variant: Variant) -> _Stored:
    return {
        "id": variant.id,
        "template": _stored_template(variant.template),
        "since": variant.since,
        "accepted": variant.accepted,
        "has_returned": variant.has_returned,
        "left_at": variant.left_at,
    }


def _read_variant(kept: _Stored) -> Variant:
    facts = kept["since"], kept["accepted"], kept["has_returned"], kept["left_at"]
    return Variant(kept["id"], _read_template(kept["template"]), *facts)


def _stored_template(template: Template) -> _Stored:
    return {
        "wrappers": template.containers,
        "names": template.names,
        "spellings": template.spellings,
        "layout": template.layout,
        "sections": template.sections,
        "paths": {
            path: [key.parent, key.types, key.is_item, key.number, key.weight, key.had, key.holders, key.once_had]
            for path, key in template.paths.items()
        },
    }


def _read_template(kept: _Stored) -> Template:
    sections = list(map(tuple, kept["sections"]))
    paths = {path: KeyPath(parent, tuple(types), *rest) for path, (parent, types, *rest) in kept["paths"].items()}
    return Template(kept["wrappers"], kept["names"], kept["spellings"], kept["layout"], sections, paths)


def _stored_vitals(sizes: PageSizes) -> _Stored:
    return {
        "size": sizes.size,
        "closed": sizes.closed,
        "title": sizes.title,
        "heading": sizes.heading,
        "nodes": sizes.nodes,
        "main_nodes": sizes.main_nodes,
        "characters": sizes.characters,
        "page_characters": sizes.page_characters,
        "asks_password": sizes.asks_password,
        "ends_in_tag": sizes.ends_in_tag,
    }


def _read_vitals(kept: _Stored) -> PageSizes:
    return PageSizes(
        size=kept["size"],
        closed=kept["closed"],
        title=kept["title"],
        heading=kept["heading"],
        nodes=kept["nodes"],
        main_nodes=kept["main_nodes"],
        characters=kept["characters"],
        page_characters=kept["page_characters"],
        asks_password=kept["asks_password"],
        ends_in_tag=kept["ends_in_tag"],
    )


def _stored_habits(region_stats: RegionStats) -> _Stored:
    regions = {region: _stored_tally(tally) for region, tally in region_stats.regions.items()}
    return {"page": _stored_tally(region_stats.page), "regions": regions}


def _read_habits(kept: _Stored) -> RegionStats:
    return RegionStats(
        _read_tally(kept["page"]), {region: _read_tally(tally) for region, tally in kept["regions"].items()}
    )


def _stored_tally(tally: ChangeCounts) -> _Stored:
    return {"seen": tally.seen, "text": tally.text, "structure": tally.structure}


def _read_tally(kept: _Stored) -> ChangeCounts:
    return ChangeCounts(kept["seen"], kept["text"], kept["structure"])


def _packed(value: _Stored) -> bytes:
    packed: bytes = msgpack.packb(value, unicode_errors="replace")
    return packed


def _unpacked(packed: bytes) -> Any:
    return msgpack.unpackb(packed, strict_map_key=False)
