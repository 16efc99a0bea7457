import pytest

from monitor.daemon.main_loop import Daemon
from monitor.home import SETTINGS_FILE
from snapshots.tables import pages
from tests.conftest import QUICK_SETTINGS, START


@pytest.fixture
def sync(cli, home):
    def run(text, *options, status=0):
        (home.path / "pages.txt").write_text(text)
        cli("sync", home.path / "pages.txt", *options, status=status)
        return {page["name"]: page["state"] for page in cli.json("list", "--all")}

    return run


def test_a_page_that_leaves_is_paused_until_it_returns(cli, sync):
    cli("add", "own.example")
    sync("a.example\nb.example")
    assert sync("a.example", "--dry-run")["b.example"] == "active"
    assert sync("a.example") == {"a.example": "active", "b.example": "paused", "own.example": "active"}
    assert sync("b.example", "--all") == {"a.example": "paused", "b.example": "active", "own.example": "paused"}


def test_what_was_decided_by_hand_stands(cli, sync):
    sync("a.example\nb.example\nc.example\nd.example")
    sync("a.example\nb.example")
    cli("pause", "a.example", "c.example")
    cli("remove", "b.example")
    cli("resume", "d.example")
    assert list(sync("a.example\nb.example\nc.example").values()) == ["paused", "removed", "paused", "active"]


def test_only_the_lists_columns_are_kept_equal(cli, sync):
    sync("url,name,tags\na.example,a,x")
    cli("edit", "a", "--owner=me", "--cookie=k=v", "--tag=mine")
    assert sync("url,name,tags\na.example,renamed,y") == {"renamed": "active"}
    assert sync("url,name\nb.example,renamed") == {"renamed": "active"}
    shown = cli.json("show", "renamed")
    assert [shown[key] for key in ("id", "site", "tags", "owner")] == [1, "b.example", ["y"], "me"]


@pytest.mark.parametrize("text", ["", "url\n", "[]", "<html>Sign in", "c.example\nhtp://b.example"])
def test_an_empty_or_broken_list_changes_nothing(sync, text):
    assert sync("a.example\nb.example") == sync(text, status=2)


def test_the_daemon_follows_the_setting_and_tells_of_a_broken_list(cli, home):
    (home.path / SETTINGS_FILE).write_text('page_list = "pages.txt"\n' + QUICK_SETTINGS)
    home.reload_settings()
    job = next(job for job in Daemon(home).jobs if job.name == "The page list")

    def follow(text):
        (home.path / "pages.txt").write_text(text)
        job.run()
        job.run()
        return [page["state"] for page in cli.json("list")], [found["kind"] for found in cli.json("incidents")]

    assert follow("a.example\nb.example") == (["active", "active"], [])
    assert follow("") == (["active", "active"], ["page-list"])
    assert follow("b.example") == (["paused", "active"], [])


def test_check_applies_the_setting_and_goes_on_without_it(cli, home, site):
    site["/"], site["/list"] = "<p>a", [site.url(), ""]
    (home.path / SETTINGS_FILE).write_text(f'page_list = "{site.url("/list")}"\n' + QUICK_SETTINGS)
    assert [record["verdict"] for record in cli.json("check")] == ["first"]
    assert "holds no URLs" in cli("check").stderr
    assert len(site.seen("/")) == 2


def test_a_misplaced_setting_is_explained(cli, home):
    (home.path / SETTINGS_FILE).write_text(QUICK_SETTINGS + 'page_list = "pages.txt"')
    assert "at the top" in cli("sync", status=2).stderr


def test_pages_are_written_in_bulk(store):
    new = [pages.Page(name, f"https://{name}.example/", name, (name,)) for name in "ab"]
    with store.write() as db:
        pages.add_many(db, new, START)
        found = pages.with_requests(db, [page.request_key for page in new])
        assert [page.tags for page in found] == [("a",), ("b",)]
        pages.save(db, *(pages.Page(p.name, p.url, "s", ("t",), id=p.id) for p in found))
        assert [(page.site, page.tags) for page in pages.listed(db)] == [("s", ("t",))] * 2
