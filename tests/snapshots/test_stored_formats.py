"""The keys and hashes that are stored. They are literals here, and must not follow a renaming in the code."""

import json
import zlib
from dataclasses import fields
from datetime import UTC, datetime

import msgpack
import pytest
import zstandard
from sqlalchemy import select

from analysis.base.page_input import AnalysisOptions
from analysis.classes.auto_scheme import Family
from analysis.classes.classifier import Model
from analysis.detection.change_rate import ChangeRate
from analysis.detection.page_state import PageState
from analysis.detection.redesigns import TemplateHistory, Variant
from analysis.detection.redirects import Landing
from analysis.detection.region_stats import ChangeCounts, RegionStats
from analysis.dom.template import KeyPath, Template
from analysis.formats.html.soft_errors import PageSizes
from analysis.formats.page_format import PageText
from analysis.items.findings import Findings, SourceLine
from analysis.items.item_checks import ItemProblem
from analysis.items.item_checks import Symptom as ItemSymptom
from analysis.items.output import ScraperRequest
from analysis.items.recording import Answer, Recording, Visit
from analysis.items.run_summary import RunSummary
from analysis.items.scraper_state import Blame, ScraperState
from analysis.selector_files.definition import Field, Wrapper
from analysis.selector_files.expectations import Expectation, Symptom
from analysis.selector_files.field_checks import FieldState
from analysis.selector_files.field_repair import FieldRepair
from analysis.selector_files.fill_rate import FillRate
from analysis.text.terms import Terms
from monitor.cluster.settings_check import shared_digest
from monitor.config.settings import Settings
from snapshots.db import schema
from snapshots.tables import (
    captures,
    decisions,
    incidents,
    outbox,
    pages,
    scraper_pages,
    scraper_runs,
    scraper_states,
    scrapers,
    texts,
    wrappers,
)

NOW = datetime(2025, 3, 3, tzinfo=UTC)


def filled(kind, stored):
    """One with the stored values in order. A field that the format lacks would be lost."""
    assert len(stored) == len(fields(kind)), f"Add the new field of {kind.__name__} to its stored format."
    return kind(*stored.values())


@pytest.fixture
def db(home):
    with home.store.write() as connection:
        yield connection


@pytest.fixture
def page_id(db):
    return pages.add(db, pages.Page("shop", "https://shop.test/", "shop.test"), NOW)


def test_the_keys_of_analysis_options():
    assert AnalysisOptions().key == "8b49d8fb8bfdd159"
    assert AnalysisOptions("html5lib", "a[title='é']", (".ad",), "high", 99).key == "1de09b1b3db8d69b"


def test_the_key_of_a_field():
    price = Field("rows.price", "b::text", r"\d+", "a.b")
    assert Wrapper("lamps", (Field("rows", "li", fields=(price,)),)).key_of(price) == "71535c474f230055"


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


def test_a_page_state():
    template = {
        "wrappers": {1: 0.1},
        "names": {2: 0.2},
        "spellings": {3: 0.3},
        "layout": {4: 0.4},
        "sections": [(5, 0.5, 6, 7)],
        "paths": {"items[]": KeyPath("items", ("object",), True, 1, 2, 3, 4, 5)},
    }
    facts = {"since": "2025-03-03", "accepted": True, "has_returned": False, "left_at": 11}
    variants = [{"id": number, "template": template, **facts} for number in (8, 9)]
    history = {"origin": variants[0], "latest": template, "others": variants[1:], "heat": {10: 1.5}}
    sizes = {
        "size": 1,
        "closed": True,
        "title": "Lamps",
        "heading": "Our lamps",
        "nodes": 2,
        "main_nodes": 3,
        "characters": 4,
        "page_characters": 5,
        "asks_password": False,
        "ends_in_tag": True,
    }
    counts = {"seen": 3, "text": 2, "structure": 1}
    regions = {"page": counts, "regions": {"main": counts}}
    rate = {"checked_at": 1.5, "gaps": ((60.0, True),)}
    stored = {
        "first_id": 1,
        "previous_id": 2,
        "measures": {"nodes": 3},
        "packed_lineage": msgpack.packb(history),
        "template_id": 8,
        "vitals": sizes,
        "habits": regions,
        "tolerated": "the body is empty",
        "freshness": rate,
        "fingerprint": "a",
        "first_fingerprint": "b",
        "is_as_first": True,
        "format": "json",
        "is_empty": False,
        "landing": ["shop.test/a", "shop.test", 2, 8],
    }
    one, tally = filled(Template, template), filled(ChangeCounts, counts)
    origin, other = (filled(Variant, variant | {"template": one}) for variant in variants)
    templates = filled(TemplateHistory, history | {"origin": origin, "latest": one, "others": (other,)})
    parts = {
        "vitals": filled(PageSizes, sizes),
        "habits": filled(RegionStats, {"page": tally, "regions": {"main": tally}}),
        "freshness": filled(ChangeRate, rate),
    }
    page_state = filled(PageState, stored | parts | {"landing": Landing(*stored["landing"]), "packed_trees": {}})
    assert page_state.with_history(templates).dumps() == msgpack.packb(stored)
    assert PageState.loads(msgpack.packb(stored)) == page_state
    assert page_state.history == templates


def test_a_class_model():
    family = {"core": ["a"], "seen": ["a", "b"], "shared": ["c"], "usually_missing": 0.1, "usually_novel": 0.2}
    stored = {"scheme": "auto", "patterns": ["d"], "excluded": ["e"], "families": {"links": family}, "edge": 0.5}
    links = filled(Family, family | {key: frozenset(family[key]) for key in ("core", "seen", "shared")})
    model = filled(Model, stored | {"patterns": {"d"}, "excluded": {"e"}, "families": {"links": links}})
    assert json.loads(model.dumps()) == {"format": 1} | stored
    assert Model.loads(model.dumps(), "class.json") == model


def test_a_field_state(db, page_id):
    usual = {
        "seen": 1,
        "fewest": 2,
        "most": 3,
        "shapes": {"a number": 1.0},
        "settings": ["li"],
        "label": "Price",
        "checksum": 4,
        "changes": 5,
        "absent": 6,
        "longest_absence": 7,
        "fill": {"readings": 2, "rows": 20, "filled": 15, "lowest": 0.7, "highest": 0.8, "dip": 0.6},
    }
    repair = {
        "status": "repaired",
        "reason": "renamed",
        "selector": "b",
        "old_values": ["1"],
        "new_values": ["2"],
        "candidates": ["i"],
        "passed": ["one"],
        "failed": ["two"],
        "confidence": 0.9,
        "reasons": ["it has the same tag"],
        "old_label": "Price",
        "new_label": "Now",
    }
    stored = {
        "key": "k",
        "expectation": usual,
        "checked_id": 8,
        "worked_id": 9,
        "problem": "it matches nothing",
        "repair": repair,
        "values": ["3"],
        "count": 10,
        "symptoms": ["missing", "fill", "shape", "count", "elsewhere"],
        "excused_id": 11,
        "worked_with": {"price": "i"},
    }
    assert stored["symptoms"] == list(Symptom)
    expectation = filled(Expectation, usual | {"fill": filled(FillRate, usual["fill"])})
    state = filled(FieldState, stored | {"expectation": expectation, "repair": filled(FieldRepair, repair)})
    wrappers.save_states(db, page_id, {("lamps", "price"): state})
    assert db.scalar(select(schema.field_states.c.state)) == stored
    assert wrappers.states_of(db, page_id) == {("lamps", "price"): state}


def test_an_attempt(db, page_id):
    stored = {
        "started_at": "2025-03-03T00:00:00Z",
        "seconds": 0.5,
        "url": "https://shop.test/",
        "status": 200,
        "headers": {"etag": "1"},
        "error": "slow",
        "moved": True,
    }
    attempts = (filled(captures.Attempt, stored),)
    capture_id = captures.add(db, captures.Capture(page_id, NOW, "fetched", "http", attempts=attempts), None)
    assert db.scalar(select(schema.captures.c.attempts)) == [stored]
    assert captures.with_id(db, capture_id).attempts == attempts


def test_a_pages_options(db, page_id):
    stored = {
        "schedule": "6h",
        "method": "POST",
        "headers": {"a": "b"},
        "cookies": {"c": "d"},
        "body": "e",
        "login": "f:g",
        "proxy": "http://proxy.test",
        "robots": False,
        "browser": True,
        "wait_for": "h1",
        "login_state": "state.json",
        "region": "main",
        "ignore": [".ad"],
        "sensitivity": "high",
        "read_as": "json",
        "owner": "pricing",
        "stale_after": "3d",
        "reach": "public",
        "listed_in": "list",
        "paused_by_list": True,
        "pushed": True,
        "pushed_from": "https://shop.test/all",
        "scraped": "shared",
    }
    options = filled(pages.Options, stored)
    other_id = pages.add(db, pages.Page("other", "https://shop.test/", "shop.test", options=options), NOW)
    assert db.scalars(select(schema.pages.c.options).order_by(schema.pages.c.id)).all() == [{}, stored]
    assert [pages.with_id(db, one).options for one in (page_id, other_id)] == [pages.Options(), options]


def test_evidence(db):
    stored = {
        "reason": "a",
        "severity": 1,
        "details": ["b"],
        "command": ["c"],
        "owner": "d",
        "name": "e",
        "url": "f",
        "site": "g",
        "template": "h",
        "findings": {
            "blame": "site",
            "fields": ["i"],
            "problems": ["j"],
            "error": "k",
            "lines": [{"place": "l", "text": "m", "field": "n", "note": "o"}],
            "items_before": [{"p": 1}],
            "items_after": [{"p": 2}],
            "items_patched": [{"p": 3}],
            "diff": "q",
            "confidence": 0.9,
            "works_on_old_page": True,
            "left_broken": ["r"],
            "may_be_right": True,
            "is_sought": True,
            "siblings_mended": 1,
            "siblings_tried": 2,
        },
        "broken_fields": ["s"],
        "broken_pages": 3,
        "mended_fields": ["t"],
    }
    lines = [filled(SourceLine, line) for line in stored["findings"]["lines"]]
    findings = filled(Findings, stored["findings"] | {"blame": Blame.SITE, "lines": lines})
    tuples = {name: tuple(value) for name, value in stored.items() if isinstance(value, list)}
    evidence = filled(incidents.Evidence, stored | tuples | {"findings": findings})
    incident = incidents.add(db, incidents.Incident("change", None, NOW, evidence))
    assert db.scalar(select(schema.incidents.c.evidence)) == stored
    assert incidents.with_id(db, incident.id).evidence == evidence


def test_a_report_in_the_outbox(db):
    stored = {"path": "a.pdf", "title": "b", "body": "c"}
    report = filled(outbox.Report, stored)
    outbox.add(db, [outbox.Delivery("1", outbox.Event.REPORT, "mail", NOW, NOW, report=report)])
    assert db.scalar(select(schema.outbox.c.report)) == stored
    assert outbox.waiting(db)[0].report == report


def test_a_pages_text(db, page_id):
    stored = {"title": "a", "keywords": "b", "description": "c", "language": "en", "body": "d", "main": "e"}
    capture_id = captures.add(db, captures.Capture(page_id, NOW, "imported", "folder"), b"<p>")
    texts.save_text(db, page_id, captures.with_id(db, capture_id).body_id, "1", filled(PageText, stored), Terms())
    assert json.loads(zstandard.decompress(db.scalar(select(schema.page_texts.c.frame)))) == stored
    assert texts.text_of(db, page_id) == filled(PageText, stored)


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
        (wrappers.Registration, "name path text"),
    ],
)
def test_fields_that_are_columns_keep_their_names(kind, columns):
    assert {field.name for field in fields(kind)} == set(columns.split())


def test_a_scraper_with_its_page_its_state_and_its_run(db, page_id):
    code = {"kind": "call", "target": "a:b", "source": "/c", "python": "/d"}
    request = {"url": "e", "method": "POST", "body": "h", "callback": "i"}
    summary = {"source_digest": "j", "item_count": 1, "request_count": 2, "filled": {"k": 1}, "digests": {"k": "l"}}
    summary["problem"] = "m"
    answer = {"request": request, "status": 200, "headers": [["f", "g"]], "body": "/w==", "error": None, "url": "p"}
    answer["capture_id"] = None
    visit = {"request": request, "answers": [0], "is_start": True, "is_private": True, "items": 1, "values": 2}
    visit |= {"requests": {"i": 3}, "has_failed": False}
    recording = {"at": "2025-03-03T00:00:00Z", "zone": "UTC", "answers": [answer], "visits": [visit], "page": None}
    recording |= {"url": "q", "arguments": {"r": "s"}, "entry": request}
    asked = filled(ScraperRequest, request)
    answers = (filled(Answer, answer | {"request": asked, "headers": (("f", "g"),), "body": b"\xff"}),)
    visits = (filled(Visit, visit | {"request": asked, "answers": (0,)}),)
    recorded = filled(Recording, recording | {"at": NOW, "answers": answers, "visits": visits, "entry": asked})
    problems = [ItemProblem("n", ItemSymptom.SIZE, "o", 0.5, "i")]
    state = ScraperState(NOW, filled(RunSummary, summary), page_id=page_id, problems=problems)
    scrapers.save_project(db, project := scrapers.ProjectRow("shop", "/p", "q", filled(scrapers.Code, code)))
    scrapers.save_scraper(db, scrapers.ScraperRow("teas", "shop", "teas"))
    scraper_pages.save(db, link := scraper_pages.PageLink(page_id, "teas", asked))
    scraper_states.save(db, "teas", "", state)
    run_id = scraper_runs.add(db, "teas", "", recorded, state.summary, [{"k": 1}])

    content, kept = db.scalar(select(schema.scraper_runs.c.content)), db.scalar(select(schema.scraper_states.c.state))
    assert db.scalar(select(schema.projects.c.code)) == code
    assert db.scalar(select(schema.scraper_pages.c.request)) == request
    assert json.loads(zlib.decompress(content)) == {"recording": recording, "items": [{"k": 1}]}
    assert (kept["summary"], kept["problems"]) == (summary, [["n", "size", "o", 0.5, "i"]])
    assert kept.keys() | {"page_id", "broken_since"} == {field.name for field in fields(ScraperState)}
    assert " ".join(kept) == (
        "run_id capture_id items worked_run_id worked_digest worked_items broken_run_id error_at has_hung excused"
        " outage outage_runs outage_id fault checked_at summary expectation lesson problems blame"
    )
    assert (scrapers.all_projects(db), scraper_pages.of_page(db, page_id)) == ([project], [link])
    assert (scraper_states.of_page(db, page_id), scraper_runs.recording_of(db, run_id, None)) == (
        {"teas": state},
        recorded,
    )
