"""How an expectation of a scraper's items is stored. A key that is added must be read with a default."""

from typing import Any

from analysis.items.amounts import Freshness, Presence, Range
from analysis.items.item_expectation import FieldExpectation, ItemExpectation
from analysis.items.place_expectation import PlaceExpectation
from analysis.items.run_checks import RunExpectation
from analysis.items.user_rules import UserRules
from analysis.items.value_expectation import ValueExpectation
from analysis.selector_files.fill_rate import FillRate
from snapshots.db.codec import from_json, to_json


def stored_run_expectation(usual: RunExpectation) -> dict[str, Any]:
    return vars(usual) | {
        "callbacks": [[name, stored_expectation(one)] for name, one in usual.callbacks.items()],
        "start_pages": [[key, stored_expectation(one)] for key, one in usual.start_pages.items()],
    }


def read_run_expectation(kept: dict[str, Any]) -> RunExpectation:
    return RunExpectation(
        {name: read_expectation(one) for name, one in kept["callbacks"]},
        {key: read_expectation(one) for key, one in kept.get("start_pages", ())},
        tuple(kept.get("site_errors", ())),
        tuple(kept.get("odd_pages", ())),
        kept.get("blank_runs", 0),
    )


def stored_expectation(expectation: ItemExpectation) -> dict[str, Any]:
    # Fields are a list, because their order matters and PostgreSQL need not keep that of an object's keys.
    return {
        "seen": expectation.seen,
        "presence": _stored_presence(expectation.presence),
        "items": _stored_range(expectation.items),
        "fields": [_stored_field(name, one) for name, one in expectation.fields.items()],
        "callbacks": {name: _stored_presence(one) for name, one in expectation.callbacks.items()},
        "requests": {name: _stored_range(usual) for name, usual in expectation.requests.items()},
        "repeats": expectation.repeats,
        "latest_items": expectation.latest_items,
        "container": expectation.container,
        "rules": expectation.rules and to_json(expectation.rules),
    }


def read_expectation(kept: dict[str, Any]) -> ItemExpectation:
    return ItemExpectation(
        seen=kept["seen"],
        presence=_read_presence(kept["presence"]),
        items=_read_range(kept["items"]),
        fields={one["name"]: _read_field(one) for one in kept["fields"]},
        callbacks={name: _read_presence(one) for name, one in kept["callbacks"].items()},
        requests={name: _read_range(usual) for name, usual in kept.get("requests", {}).items()},
        repeats=kept.get("repeats"),
        latest_items=kept.get("latest_items", 0),
        container=kept.get("container"),
        rules=from_json(UserRules, kept["rules"]) if kept.get("rules") else None,
    )


def _stored_field(name: str, one: FieldExpectation) -> dict[str, Any]:
    return {
        "name": name,
        "parent": one.parent,
        "presence": _stored_presence(one.presence),
        "fill": _stored_fill(one.fill),
        "entries": _stored_range(one.entries),
        "length": _stored_range(one.length),
        "shapes": one.shapes,
        "checksum": one.checksum,
        "values": to_json(one.values),
        "place": to_json(one.place),
        "freshness": to_json(one.freshness),
    }


def _read_field(kept: dict[str, Any]) -> FieldExpectation:
    return FieldExpectation(
        parent=kept["parent"],
        presence=_read_presence(kept["presence"]),
        fill=_read_fill(kept["fill"]),
        entries=_read_range(kept["entries"]),
        length=_read_range(kept["length"]),
        shapes=kept["shapes"],
        checksum=kept["checksum"],
        values=from_json(ValueExpectation, kept.get("values", {})),
        place=from_json(PlaceExpectation, kept.get("place", {})),
        freshness=from_json(Freshness, kept.get("freshness", {})),
    )


def _stored_presence(presence: Presence) -> dict[str, Any]:
    return {"ever": presence.ever, "run": presence.run, "longest_absence": presence.longest_absence}


def _read_presence(kept: dict[str, Any]) -> Presence:
    return Presence(ever=kept["ever"], run=kept["run"], longest_absence=kept["longest_absence"])


def _stored_range(usual: Range) -> dict[str, Any]:
    return {"seen": usual.seen, "least": usual.least, "most": usual.most}


def _read_range(kept: dict[str, Any]) -> Range:
    return Range(seen=kept["seen"], least=kept["least"], most=kept["most"])


def _stored_fill(fill: FillRate) -> dict[str, Any]:
    return {
        "readings": fill.readings,
        "rows": fill.rows,
        "filled": fill.filled,
        "lowest": fill.lowest,
        "highest": fill.highest,
        "dip": fill.dip,
    }


def _read_fill(kept: dict[str, Any]) -> FillRate:
    return FillRate(
        readings=kept["readings"],
        rows=kept["rows"],
        filled=kept["filled"],
        lowest=kept["lowest"],
        highest=kept["highest"],
        dip=kept.get("dip", FillRate.dip),
    )
