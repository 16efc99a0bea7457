"""A home that an earlier release wrote carries on as that release would have. See make_released_home.py."""

import gzip
import json
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
import zstandard

from analysis.base.times import parse_time
from analysis.classes.classifier import Model
from analysis.detection.assessment import ANALYSIS_VERSION
from analysis.detection.page_state import PageState
from monitor.home import DATABASE_FILE, SETTINGS_FILE
from tests.fixtures.make_released_home import DAYS, FOLDER, WRAPPER, serve, settings, told

RELEASED = json.loads((FOLDER / "told.json").read_text())
RELEASED_ANALYSIS = 2
MODEL = FOLDER / "class.json"


@pytest.fixture
def sql(tmp_path, site, clock, cli):
    """Puts the home in place, and gives a way to look into its database."""
    (path := tmp_path / "home").mkdir()
    (path / SETTINGS_FILE).write_text(settings(site))
    (path / DATABASE_FILE).write_bytes(gzip.decompress((FOLDER / "domdrift.db.gz").read_bytes()))
    (path / "lamps.yaml").write_text(WRAPPER)

    def run(statement, *values):
        with closing(sqlite3.connect(path / DATABASE_FILE, isolation_level=None)) as db:
            return [row[0] for row in db.execute(statement, values)]

    run("UPDATE wrappers SET path = ?", str(path / "lamps.yaml"))
    # A capture that is analysed again loses this mark.
    run("UPDATE assessments SET version = 0")
    clock.moment = max(parse_time(row["captured_at"]) for row in cli.json("series")) + timedelta(hours=1)
    return run


def told_now(cli):
    return told(lambda *words: cli.json(*words, status=int(words == ("wrapper", "check"))), MODEL)


def test_it_goes_on_with_no_rebuild_and_no_new_alert(sql, cli, site):
    assert told_now(cli) == RELEASED["before"]
    serve(site, -1)
    cli("check", *DAYS, status=1)  # The field that was broken still is.
    assert told_now(cli) == RELEASED["after"]
    assert site.seen("/alerts") == []
    kept = len(RELEASED["before"]["series"]) if ANALYSIS_VERSION == RELEASED_ANALYSIS else 0
    assert sql("SELECT count(*) FROM assessments WHERE version = 0") == [kept]


def test_the_repair_that_it_offered_can_be_accepted(sql, cli, site, tmp_path):
    cli("wrapper", "accept", "lamps")
    assert "span.cost::text" in (tmp_path / "home" / "lamps.yaml").read_text()
    serve(site, -1)
    assert cli.json("check", "shop")[0]["broken_fields"] == []
    assert "wrapper" not in [incident["kind"] for incident in cli.json("incidents")]


@pytest.mark.skipif(ANALYSIS_VERSION != RELEASED_ANALYSIS, reason="its page states are no longer read")
def test_its_page_states_are_written_back_byte_for_byte(sql):
    stored = [zstandard.decompress(frame) for frame in sql("SELECT frame FROM memories")]
    read = [PageState.loads(data) for data in stored]
    assert len(stored) == len(DAYS)
    assert [page_state.with_history(page_state.history).dumps() for page_state in read] == stored


def test_its_class_model_is_written_back_byte_for_byte():
    assert Model.loads(MODEL.read_text(), MODEL).dumps() == MODEL.read_text()
