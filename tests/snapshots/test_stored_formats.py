"""The keys and hashes that are stored. They must not follow a renaming in the code."""

import json
from dataclasses import fields
from pathlib import Path

import pytest

from analysis.base.codec import adapter_for
from analysis.base.page_input import AnalysisOptions
from analysis.classes.auto_scheme import Family
from analysis.classes.classifier import Model
from analysis.detection.page_state import PageState
from analysis.detection.redesigns import TemplateHistory
from analysis.formats.page_format import PageText
from analysis.items.findings import Offer
from analysis.items.recording import Recording
from analysis.items.scraper_state import ScraperState
from analysis.selector_files.definition import Field, SelectorFile
from monitor.cluster.settings_check import shared_digest
from monitor.config.settings import Settings
from snapshots.tables import captures, decisions, incidents, outbox, pages, scrapers

SCHEMAS = Path(__file__).parents[1] / "fixtures" / "stored-schemas.json"
STORED = (
    *(PageState, TemplateHistory, PageText, captures.Attempt, pages.Options, incidents.Evidence, incidents.Step),
    *(outbox.Report, scrapers.Code, Offer, Recording, ScraperState),
)


def filled(kind, stored):
    """One with the stored values in order. A field that the format lacks would be lost."""
    assert len(stored) == len(fields(kind)), f"Add the new field of {kind.__name__} to its stored format."
    return kind(*stored.values())


def outline(schema):
    """Return a JSON Schema as one line, with nothing that differs between versions of pydantic."""
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if "enum" in schema:
        return " ".join(schema["enum"])
    if "anyOf" in schema or "allOf" in schema:
        return " | ".join(map(outline, schema.get("anyOf") or schema["allOf"]))
    inner = schema.get("prefixItems") or [schema.get("items") or schema.get("additionalProperties")]
    held = ", ".join(outline(part) for part in inner if isinstance(part, dict))
    return schema.get("type", "any") + (f"[{held}]" if held else "")


def present_schemas():
    schemas = {}
    for kind in STORED:
        whole = adapter_for(kind).json_schema()
        for name, schema in ({kind.__name__: whole} | whole.get("$defs", {})).items():
            keys = {key: outline(value) for key, value in schema.get("properties", {}).items()}
            schemas[name] = keys or outline(schema)
    return schemas


def test_each_stored_type_has_the_schema_that_is_pinned():
    """A key may be added with a default. Any other change needs a migration. Run this file to pin the new schemas."""
    assert present_schemas() == json.loads(SCHEMAS.read_text())


def test_the_key_of_analysis_options():
    assert AnalysisOptions().key == "80d207e19776658f"


def test_the_key_of_a_field():
    price = Field("rows.price", "b::text", r"\d+", "a.b")
    assert SelectorFile("lamps", (Field("rows", "li", fields=(price,)),)).key_of(price) == "71535c474f230055"


@pytest.mark.parametrize(
    ("given", "digest"),
    [
        ({"schedule": {"timezone": "UTC"}}, "69d5387c68ea33df"),
        (
            {
                "schedule": {"check": "6h", "report": "friday 08:00", "timezone": "Asia/Tokyo", "adaptive_min": "2h"},
                "analysis": {"parser": "html5lib", "max_nodes": 99},
                "alerts": {"urls": ["json://hooks.test/"]},
                "page_list": "pages.csv",
            },
            "cff71c11734d79a6",
        ),
    ],
)
def test_the_digest_that_machines_compare(given, digest):
    assert shared_digest(Settings.model_validate(given))[:16] == digest


def test_a_class_model():
    family = {"core": ["a"], "seen": ["a", "b"], "shared": ["c"], "usually_missing": 0.1, "usually_novel": 0.2}
    stored = {"scheme": "auto", "patterns": ["d"], "excluded": ["e"], "families": {"links": family}, "edge": 0.5}
    links = filled(Family, family | {key: frozenset(family[key]) for key in ("core", "seen", "shared")})
    model = filled(Model, stored | {"patterns": {"d"}, "excluded": {"e"}, "families": {"links": links}})
    assert json.loads(model.dumps()) == {"format": 1} | stored
    assert Model.loads(model.dumps(), "class.json") == model


@pytest.mark.parametrize(
    ("kind", "columns"),
    [
        (
            captures.Capture,
            "page_id captured_at source transport request_key status content_type error attempts body_id id",
        ),
        (
            incidents.Incident,
            "kind page_id noticed_at evidence subject state ongoing capture_id baseline_id "
            "opened_at alerted_at closed_at note ending history id",
        ),
        (
            outbox.Delivery,
            "alert_id event channel created_at due_at incident_id report state delivered_at failures error id",
        ),
        (decisions.Decision, "page_id capture_id at kind note"),
    ],
)
def test_fields_that_are_columns_keep_their_names(kind, columns):
    assert {field.name for field in fields(kind)} == set(columns.split())


if __name__ == "__main__":
    SCHEMAS.write_text(json.dumps(present_schemas(), indent=1, sort_keys=True) + "\n")
