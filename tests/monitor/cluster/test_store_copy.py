import pytest

from monitor.home import SETTINGS_FILE
from snapshots.db.schema import metadata
from snapshots.db.store import Store
from snapshots.maintenance import postgres_copy
from snapshots.tables import pages
from tests.analysis import shop
from tests.conftest import QUICK_SETTINGS
from tests.servers.postgres import free_port
from tests.servers.web import Reply


@pytest.fixture
def filled(home, site, cli):
    site["/"] = [shop.page() + "<p>aubergine", shop.REDESIGNED + "<p>aubergine"]
    site["/down"] = Reply(status=404)
    cli("add", site.url(), "--name=shop", "--tag=Z", "--tag=é")
    cli("add", site.url("/down"), site.url("/purged"))
    cli("check", status=1)
    cli("check", status=1)
    with home.store.write() as db:
        pages.purge(db, 3)
    return home


def test_the_copy_answers_as_the_original_and_goes_on_from_its_ids(filled, postgres, cli, monkeypatch):
    monkeypatch.setenv("COPY", url := postgres.new_database())
    asked = [("list",), ("series", "shop"), ("incidents", "--all")]
    before, found = [cli.json(*words) for words in asked], len(cli.json("search", "aubergine"))
    rows = {record["table"]: record["rows"] for record in cli.json("copy-store", "${COPY}")}
    assert rows.keys() == metadata.tables.keys() - {"page_texts"} and rows["captures"] == 4
    assert "is in use" in cli("copy-store", url, status=2).stderr
    (filled.path / SETTINGS_FILE).write_text(f'{QUICK_SETTINGS}[store]\nurl = "{url}"\n')
    assert [cli.json(*words) for words in asked] == before
    assert len(cli.json("search", "aubergine")) == found == 1
    assert [record["capture_id"] for record in cli.json("check", "shop")] == [7]
    assert "PostgreSQL already" in cli("copy-store", url, status=2).stderr


def test_a_copy_that_differs_leaves_nothing(filled, postgres, cli):
    with Store(url := postgres.new_database()) as target:
        with target.write() as db:
            db.exec_driver_sql("ALTER TABLE assessments ALTER mean_depth TYPE integer")
        assert "assessments did not read back" in cli("copy-store", url, status=3).stderr
        assert postgres_copy.count_rows(target) == 0


def test_what_cannot_be_copied_is_explained_without_the_password(home, cli):
    url = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/none"
    assert "postgresql://USER@HOST" in cli("copy-store", "hunter2", status=2).stderr
    with home.lock("daemon"):
        assert "Stop it first" in cli("copy-store", url, status=2).stderr
    said = cli("copy-store", url, status=3).stderr
    assert "can be reached" in said and "hunter2" not in said
