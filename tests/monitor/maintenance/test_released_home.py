"""A home that an earlier release wrote carries on as that release would have. See make_released_home.py."""

import gzip
import json
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from analysis.base.times import parse_time
from analysis.classes.classifier import Model
from monitor.home import DATABASE_FILE, SETTINGS_FILE
from tests.fixtures.make_released_home import DAYS, FOLDER, WRAPPER, serve, settings, told

RELEASED = json.loads((FOLDER / "told.json").read_text())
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
    clock.moment = max(parse_time(row["captured_at"]) for row in cli.json("series")) + timedelta(hours=1)
    return run


def told_now(cli):
    return told(lambda *words: cli.json(*words, status=int(words == ("wrapper", "check"))), MODEL)


def without_reasons(told):
    """A later analysis words them better."""
    return told | {"series": [(row["page"], row["verdict"]) for row in told["series"]]}


def test_it_goes_on_with_the_same_verdicts_and_no_new_alert(sql, cli, site):
    assert without_reasons(told_now(cli)) == without_reasons(RELEASED["before"])
    serve(site, -1)
    cli("check", *DAYS, status=1)  # The field that was broken still is.
    assert without_reasons(told_now(cli)) == without_reasons(RELEASED["after"])
    assert site.seen("/alerts") == []


def test_the_repair_that_it_offered_can_be_accepted(sql, cli, site, tmp_path):
    cli("wrapper", "accept", "lamps")
    assert "span.cost::text" in (tmp_path / "home" / "lamps.yaml").read_text()
    serve(site, -1)
    assert cli.json("check", "shop")[0]["broken_fields"] == []
    assert "wrapper" not in [incident["kind"] for incident in cli.json("incidents")]


def test_its_class_model_is_written_back_byte_for_byte():
    assert Model.loads(MODEL.read_text(), MODEL).dumps() == MODEL.read_text()
