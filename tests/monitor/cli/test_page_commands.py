import csv
import stat

import pytest

from tests.analysis import shop
from tests.servers.web import Reply


def test_init_makes_a_private_home_and_keeps_what_is_there(cli, tmp_path):
    cli("init")
    settings = tmp_path / "home" / "domdrift.toml"
    assert stat.S_IMODE(settings.parent.stat().st_mode) == 0o700
    settings.write_text("# mine")
    cli("init")
    assert settings.read_text() == "# mine"


def test_a_missing_home_is_explained(cli):
    assert "domdrift init" in cli("list", status=2).stderr


def test_the_same_request_makes_no_duplicate_and_another_does(cli, home):
    cli("add", "https://example.org/a", "EXAMPLE.org:443/a#top")
    cli("add", "https://example.org/a", "--cookie", "locale=de")
    assert [page["name"] for page in cli.json("list")] == ["example.org/a", "example.org/a-2"]
    assert "Several pages" in cli("show", "https://example.org/a", status=2).stderr


def test_a_bad_line_of_a_list_is_reported_and_the_rest_are_added(cli, home, tmp_path):
    (tmp_path / "list.txt").write_text("# shops\nexample.org\n\nftp://example.org\nbücher.example\n", "utf-16")
    assert "line 4" in cli("add", "--from", tmp_path / "list.txt", status=2).stderr
    assert [page["url"] for page in cli.json("list")] == ["https://example.org/", "https://xn--bcher-kva.example/"]


def test_edit(cli, home):
    cli("add", "example.org", "--tag=a", "--tag=b", "--rank=5", "--header=Accept-Language: de", "--schedule=6h")
    cli("edit", "example.org", "--name=shop", "--untag=a", "--clear=rank", "--body=q=1", "--url=example.net")
    shown = cli.json("show", "shop")
    assert [shown[key] for key in ("tags", "rank", "method", "site", "schedule")] == [
        ["b"],
        None,
        "POST",
        "example.net",
        "6h",
    ]
    assert shown["headers"] == {"Accept-Language": "de"}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["add", "file:///etc/hosts"], "only http and https"),
        (["add", "a.example", "b.example", "--name=x"], "one page only"),
        (["add", "a.example", "--name=shop"], "is taken"),
        (["add", "a.example", "--header=nonsense"], "NAME: VALUE"),
        (["add", "a.example", "--header=A: b\r\nC: d"], "line break"),
        (["add", "a.example", "--schedule=often"], "not a schedule"),
        (["add", "--from", "missing.txt"], "cannot be read"),
        (["show", "shoop"], "Did you mean 'shop'?"),
        (["cat", "shop"], "no captures yet"),
        (["series", "shop", "--since=yesterday"], "not a time"),
        (["chek"], "Did you mean 'check'?"),
    ],
)
def test_bad_input_is_explained(cli, home, arguments, said):
    cli("add", "example.org", "--name=shop")
    assert said in cli(*arguments, status=2).stderr
    assert len(cli.json("list")) == 1


def test_secrets_are_not_shown(cli, home):
    cli("add", "https://me:hunter2@example.org", "--header=X-Key: hunter2", "--cookie=s=hunter2", "--body=hunter2")
    cli("edit", "example.org", "--proxy=http://me:hunter2@proxy.example:3128")
    for form in ("table", "csv", "json"):
        shown, listed = cli("show", "example.org", "--format", form).output, cli("list", "--format", form).output
        assert "X-Key" in shown and "proxy.example" in shown and "example.org" in listed
        assert "hunter2" not in shown + listed


@pytest.mark.parametrize(
    "url", ["http://u:hunter2/x@example.org/", "http://u:hunter2#@example.org", "u:hunter2@example.org"]
)
def test_a_password_in_a_wrong_url_is_not_shown(cli, home, url):
    assert "hunter2" not in cli("add", url, status=2).output + cli("show", url, status=2).output


def test_a_name_stays_text(cli, home):
    name = "=1+[red]价格\x1b[2J"
    cli("add", "example.org", "--name", name)
    assert cli.json("list")[0]["name"] == name
    assert next(csv.DictReader(cli("list", "--format=csv").stdout.splitlines()))["name"] == "'" + name.replace(
        "\x1b", " "
    )
    assert "=1+[red]价格 [2J" in cli("list").stdout


def test_pause_resume_and_remove(cli, home, site):
    site["/"] = "<p>a"
    cli("add", site.url(), "--name=a")
    cli("pause", "a")
    assert cli.json("check") == []
    cli("resume", "a")
    assert len(cli.json("check")) == 1
    cli("remove", "a")
    assert (cli.json("list"), cli("cat", "a").stdout) == ([], "<p>a")
    cli("remove", "a", "--purge")
    assert cli.json("list", "--all") == []


def test_check_gives_the_plain_verdicts(cli, home, site):
    cli("add", site.url(), "--name=a")
    steps = [
        ("<ul><li>a</ul>", "first"),
        ("<ul><li>a</ul>", "unchanged"),
        (Reply("gone", 404), "outage"),
        ("<ul><li>b</ul>", "content"),
        (Reply(b"%PDF-1.7", headers={"Content-Type": "application/pdf"}), "outage"),
        ("", "outage"),
        ("<ul><li>b<li>c</ul>", "minor"),
    ]
    for answer, verdict in steps:
        site["/"] = answer
        assert cli.json("check", status=int(verdict == "outage"))[0]["verdict"] == verdict
    rows = cli.json("series", "a")
    assert [row["flexible_matched"] for row in rows] == [5, 5, None, 5, None, None, 5]
    assert cli("cat", "a", "--at", rows[4]["capture_id"]).stdout_bytes == b"%PDF-1.7"
    assert cli.json("list")[0]["verdict"] == "minor"


def test_another_request_starts_a_new_baseline(cli, home, site):
    site["/"], site["/other"] = "<p>a", "<table><td>b"
    cli("add", site.url(), "--name=a")
    cli("check")
    cli("edit", "a", "--url", site.url("/other"))
    assert cli.json("check")[0]["verdict"] == "first"


@pytest.mark.parametrize("is_listed", [False, True])
def test_a_removed_page_that_is_added_again_takes_the_new_settings(cli, site, tmp_path, is_listed):
    site["/"] = "<main><h1>Lamps</h1><p>Desk lamp</p></main>"
    cli("add", site.url(), "--name=shop", "--tag=old", "--owner=ana")
    cli("check")
    cli("remove", "shop")
    (tmp_path / "list.txt").write_text(site.url())
    cli("add", f"--from={tmp_path / 'list.txt'}" if is_listed else site.url(), "--tag=new", "--region=main")
    shown = cli.json("show", "shop")
    assert [shown.get(name) for name in ("state", "tags", "region", "owner")] == ["active", ["new"], "main", None]
    assert shown["captures"] == 1


def test_a_renamed_page_has_one_name(cli, site, clock):
    site["/"] = [shop.page(), shop.REDESIGNED]
    cli("add", site.url(), "--name=shop")
    for _ in range(3):
        clock.sleep(86_400)
        cli("check", status=None)
    cli("edit", "shop", "--name=lamps")
    incident = cli.json("incidents", 1)
    assert incident["page"] == "lamps"
    assert incident["command"].endswith("diff lamps@1 lamps@2")
