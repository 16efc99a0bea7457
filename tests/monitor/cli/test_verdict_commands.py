import pytest

from analysis.dom.html_parser import parse
from tests.analysis.shop import INTRO, REDESIGNED, REVIEWS, bare, page, products
from tests.servers.web import Reply


@pytest.fixture
def serve(cli, home, site, clock):
    cli("add", site.url(), "--name=shop")

    def check(answer, status=0):
        site["/"] = answer
        clock.sleep(86_400)
        return cli.json("check", status=status)[0]["verdict"]

    check(page())
    return check


@pytest.fixture
def files(tmp_path):
    def write(*bodies):
        for number, body in enumerate(bodies):
            (tmp_path / f"{number}.html").write_text(body)
        return [tmp_path / f"{number}.html" for number in range(len(bodies))]

    return write


@pytest.mark.parametrize("status", [200, 410])
def test_accept_makes_an_outage_the_baseline_for_good(cli, serve, status):
    notice = bare("<p>We have closed. Thank you!</p>")
    assert serve(Reply(notice, status), status=1) == "outage"
    cli("accept", "shop")
    assert serve(Reply(notice.replace("you!", "you."), status)) == "content"
    before = cli.json("series", "shop")
    cli("reanalyse")
    assert cli.json("series", "shop") == before
    assert [row["verdict"] for row in before] == ["first", "first", "content"]


def test_a_label_is_kept_and_shown(cli, serve):
    assert serve(REDESIGNED, status=1) == "major"
    cli("label", "shop", "--note=a test of theirs")
    cli("label", "shop@2025-03-04")
    assert cli.json("show", "shop")["decisions"] == ["false-alarm on capture 2 a test of theirs", "missed on capture 1"]


def test_ignoring_a_region_rebuilds_the_series(cli, serve):
    assert serve(page(INTRO + products(9) + REVIEWS)) == "minor"
    assert any(line.startswith("ul.products: churning") for line in cli.json("show", "shop")["regions"])
    cli("edit", "shop", "--ignore=.products")
    assert cli.json("series", "shop")[1]["verdict"] == "content"
    assert "not valid CSS" in cli("edit", "shop", "--region=div[", status=2).stderr
    assert "not valid XPath" in cli("edit", "shop", "--ignore=//div[", status=2).stderr


def test_diff_prints_the_edits_under_their_places(cli, files):
    lines = cli(
        "diff", *files(page(), page(f'<div class="layout">{INTRO + products(11) + REVIEWS}</div>'))
    ).stdout.splitlines()
    assert lines[2:6] == [
        "html > body > main#content",
        "│ ~ `ul.products` and 2 siblings were wrapped in a new `div.layout`",
        "│ div.layout > ul.products",
        "│ │ + `ul.products` gained 3 items (`li.product`)",
    ]


def test_the_side_by_side_view_keeps_markup_as_text(cli, files, tmp_path):
    hostile = REDESIGNED.replace("hero", "x&quot;><script>alert(1)</script>").replace("Light", "&lt;img src=x>")
    cli("diff", *files(page(), hostile), "--html", tmp_path / "out.html", status=1)
    view = parse((tmp_path / "out.html").read_bytes())
    assert view.select("script, img, link") == []
    assert "<script>alert(1)" in " ".join(row.text for row in view.select("tr.added, tr.changed"))
    assert view.select("tr.removed")
