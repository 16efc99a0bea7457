"""Keys that users' programs read, and that come from the fields of a class."""

import json
import sqlite3
from contextlib import closing

from monitor.home import DATABASE_FILE
from tests.monitor.web.conftest import bearer, visitor


def keys(words):
    return set(words.split())


def test_of_the_api_and_the_webhook(home, redesign):
    alerts = redesign()

    def get(path):
        return visitor(home).get(f"/api/v1/{path}", headers=bearer(home)).json

    assert set(get("status")) >= keys(
        "daemon_running last_round overdue_pages undelivered_alerts failing_alerts trouble"
    )
    assert set(get("captures/1/matches?selector=h1")) >= keys("count matches")
    (repair,) = [field["repair"] for field in get("pages/1/fields")["fields"] if field["field"] == "price"]
    assert set(repair) >= keys("status reason selector old_values new_values candidates passed failed")
    assert "span.price::text" in alerts[0].body + alerts[1].body  # The receiver reads the keys "title" and "body".


def test_of_commands(home, redesign, cli):
    redesign()
    comparison = cli.json("diff", "shop@1", "shop@3", status=1)
    assert set(comparison) >= {f"aligned_{key}" for key in keys("matched share changes change_depth leaf_distance")}
    assert set(comparison["edits"][0]) >= keys("kind path description count nodes")
    assert set(cli.json("wrapper", "export", "prices")[0]) >= keys("field selector regex jmespath optional engine")
    assert set(cli.json("prune", "--older-than=1d", "--dry-run")[0]) >= keys("page pruned kept")
    with closing(sqlite3.connect(home.path / DATABASE_FILE, isolation_level=None)) as db:
        db.execute("UPDATE bodies SET frame = x'00'")
    assert set(cli.json("verify", status=1)[0]) >= keys("page capture_id captured_at damage")


def test_of_an_import_from_another_monitor(cli, tmp_path):
    (jobs := tmp_path / "urls.yaml").write_text(json.dumps({"url": "https://shop.test/"}))
    assert set(cli.json("import", "urlwatch", jobs, "--dry-run")[0]) >= keys("name url state outcome captures wrapper")
