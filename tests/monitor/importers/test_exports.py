import csv
import io

from tests.monitor.importers.conftest import shop
from tests.servers.web import Reply


def test_a_folder_round_trips_without_failed_checks(cli, home, site, clock, tmp_path, stored):
    site["/"] = [shop(1), shop(2), Reply("<p>gone", 404), shop(3)]
    cli("add", site.url(), "--name=../a shop")
    for pause, failing in ((0, 0), (60, 0), (60, 1), (0, 0)):
        cli("check", status=failing)
        clock.sleep(pause)
    for _ in range(2):
        assert "holds 3 captures" in cli("export", "folder", tmp_path / "out", "../a shop").stderr
    cli("import", "folder", tmp_path / "out", "--url=https://example.org/", "--name=copy")
    good = [(capture.captured_at, body) for capture, body in stored("../a shop") if capture.status == 200]
    assert [(capture.captured_at, body) for capture, body in stored("copy")] == good
    cli("export", "folder", tmp_path / "all")
    assert sorted(folder.name[:-7] for folder in (tmp_path / "all").iterdir()) == ["a-shop", "copy"]
    next((tmp_path / "out").iterdir()).write_text("mine")
    assert "holds something else" in cli("export", "folder", tmp_path / "out", "copy", status=2).stderr


def test_a_charset_that_only_the_header_gave_survives_the_folder(cli, home, site, tmp_path):
    body = "<main><h1>Tea</h1><p>A tin costs 5 €</p></main>".encode("iso-8859-15")
    site["/"] = Reply(body, headers={"Content-Type": "text/html; charset=iso-8859-15"})
    cli("add", site.url(), "--name=shop")
    cli("check")
    cli("export", "folder", tmp_path / "out", "shop")
    cli("import", "folder", tmp_path / "out", "--url=https://example.org/", "--name=copy")
    cli("wrapper", "add", tmp_path / "tea.yaml", "--page=copy", "--field=price=p::text")
    assert "5 €" in cli("extract", "tea").stdout
    assert cli.json("series", "copy")[0]["captured_at"] == cli.json("series", "shop")[0]["captured_at"]


def test_series_of_every_page(cli, home, site):
    assert cli.json("series") == []
    site["/a"] = site["/b"] = shop(1)
    cli("add", site.url("/a"), "--name=a")
    cli("add", site.url("/b"), "--name==b", "--tag=t")
    cli("check")
    assert cli.json("series") == [{"page": name} | cli.json("series", name)[0] for name in ("=b", "a")]
    assert [row["page"] for row in csv.DictReader(io.StringIO(cli("series", "--format=csv").stdout))] == ["'=b", "a"]
    assert len(cli("series", "--tag=t").stdout.splitlines()) == 2
    assert "No page has the tag" in cli("series", "--tag=u", status=2).stderr
    assert "one page" in cli("series", "--baseline=2025-01-01", status=2).stderr
