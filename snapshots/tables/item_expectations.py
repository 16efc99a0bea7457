"""How an expectation of a scraper's items is stored. A key that is added must be read with a default."""

from typing import Any

from analysis.items.amounts import Presence, Range
from analysis.items.item_expectation import FieldExpectation, ItemExpectation
from analysis.items.run_checks import RunExpectation
from analysis.items.user_rules import UserRules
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
        "presence": to_json(expectation.presence),
        "items": to_json(expectation.items),
        "fields": [{"name": name} | to_json(field) for name, field in expectation.fields.items()],
        "callbacks": {name: to_json(one) for name, one in expectation.callbacks.items()},
        "requests": {name: to_json(usual) for name, usual in expectation.requests.items()},
        "repeats": expectation.repeats,
        "latest_items": expectation.latest_items,
        "container": expectation.container,
        "rules": expectation.rules and to_json(expectation.rules),
    }


def read_expectation(kept: dict[str, Any]) -> ItemExpectation:
    return ItemExpectation(
        seen=kept["seen"],
        presence=from_json(Presence, kept["presence"]),
        items=from_json(Range, kept["items"]),
        fields={field["name"]: from_json(FieldExpectation, field) for field in kept["fields"]},
        callbacks={name: from_json(Presence, one) for name, one in kept["callbacks"].items()},
        requests={name: from_json(Range, usual) for name, usual in kept.get("requests", {}).items()},
        repeats=kept.get("repeats"),
        latest_items=kept.get("latest_items", 0),
        container=kept.get("container"),
        rules=from_json(UserRules, kept["rules"]) if kept.get("rules") else None,
    )
