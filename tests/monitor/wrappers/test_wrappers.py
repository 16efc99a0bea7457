import json
import re
from pathlib import Path

import pytest

from tests.analysis.shop import INTRO, REDESIGNED, REVIEWS, page, products, renamed
from tests.conftest import QUICK_SETTINGS
from tests.monitor.alerts.conftest import Receiver

WRAPPER = """\
# The nightly scraper.
version: 1
owner: pricing
pages: [shop]
fields:
    heading: h1::text  # Shown in the feed.
    rows:
        selector: li.product
        fields:
            title: a.title::text
            price: span.price::text  # In euros.
"""


class Shop:
    def __init__(self, cli, site, clock, file, receiver):
        self.cli, self.site, self.clock, self.file, self.receiver = cli, site, clock, file, receiver

    def day(self, body):
        """The fields that are broken after it."""
        self.site["/"] = body
        self.clock.sleep(86_400)
        result = self.cli("check", "--format=json", status=None)
        (record,) = json.loads(result.stdout)
        assert result.exit_code == bool(record["broken_fields"] or record["verdict"] == "major")
        return record["broken_fields"]

    def alerts(self):
        return [message["message"] for _, message in self.receiver.taken]


@pytest.fixture
def shop(cli, home, site, new_site, clock, tmp_path, monkeypatch):
    monkeypatch.setattr("monitor.alerts.sender.Sender._draw", lambda *_: None)
    receiver = Receiver(new_site())
    route = f'[alerts]\nconfirm_after = 0\n[[alerts.routes]]\nowners = ["pricing"]\nurls = ["{receiver.url()}"]\n'
    (home.path / "domdrift.toml").write_text(QUICK_SETTINGS + route)
    (file := tmp_path / "lamps.yaml").write_text(WRAPPER)
    cli("add", site.url(), "--name=shop")
    made = Shop(cli, site, clock, file, receiver)
    made.day(page())
    cli("wrapper", "add", file)
    return made


def test_from_a_break_to_an_accepted_repair(cli, shop):
    changed = page(INTRO + products(9, price=30) + REVIEWS).replace('"price"', '"cost"')
    assert shop.day(changed) == shop.day(changed + " ") == ["lamps.rows.price"]
    (alert,) = shop.alerts()
    assert "Repair: span.cost::text" in alert
    assert "“10.00” → “30.00”" in alert
    assert shop.file.read_text() == WRAPPER
    assert "span.cost::text" in cli("wrapper", "check", status=1).stdout

    cli("wrapper", "accept", "lamps")
    assert shop.file.read_text() == WRAPPER.replace("span.price::text ", "'span.cost::text'")
    assert (shop.day(changed), cli.json("incidents")) == ([], [])
    assert shop.receiver.titles()[-1].endswith("field works again")
    assert cli.json("wrapper", "export", "lamps")[-1]["selector"] == "span.cost::text"


def test_rows_and_their_fields_are_repaired_together(cli, shop):
    rebuilt = page(renamed(INTRO + products().replace("li", "div") + REVIEWS, lambda name: f"{name[:-1]}-new"))
    assert shop.day(rebuilt) == ["lamps.rows"]
    change = next(incident for incident in cli.json("incidents") if incident["kind"] == "change")
    assert "Scrapers: lamps is broken (rows)." in cli.json("incidents", change["id"])["details"]
    cli("wrapper", "accept", "lamps", "rows")
    assert cli.json("extract", "lamps")[-1]["values"]["rows"][7] == {
        "title": ["Desk lamp number 7"],
        "price": ["17.00"],
    }


@pytest.mark.parametrize(
    ("body", "field", "problem"),
    [
        (re.sub(r">\d+\.00<", ">2025-03-11<", page()), "rows.price", "was a number, and is now a date"),
        (re.sub(r">\d+\.00<", "><", page()), "rows.price", "its value is empty"),
        (page(INTRO + products(1) + REVIEWS), "rows", "gives 1 value, and used to give 8"),
        (
            page().replace("<h1>Lamps</h1>", '<h2 class="name">Lamps</h2>').replace("</nav>", "</nav><h1>Sale!</h1>"),
            "heading",
            "another element",
        ),
    ],
    ids=["shape", "empty", "count", "another element"],
)
def test_silent_failures(cli, shop, body, field, problem):
    assert shop.day(body) == [f"lamps.{field}"]
    assert problem in shop.alerts()[0]


def test_a_new_count_can_be_accepted(cli, shop):
    assert shop.day(page(INTRO + products(90) + REVIEWS)) == ["lamps.rows"]
    assert "No repair" in cli("wrapper", "accept", "lamps", status=2).stderr
    cli("wrapper", "accept", "lamps", "rows")
    assert shop.day(page(INTRO + products(91) + REVIEWS)) == []


def test_ordinary_days_and_a_field_that_comes_and_goes_are_quiet(cli, shop):
    def day(number):
        sale = '<p class="sale">Half price</p>' * (number % 2)
        return page(
            f"<div>{INTRO}</div>" * (number == 6)
            + INTRO * (number != 6)
            + sale
            + products(6 + number, number)
            + REVIEWS
        )

    for number in (1, 2, 3):
        shop.day(day(number))
    cli("wrapper", "field", "lamps", "sale", "p.sale::text")
    assert [shop.day(day(number)) for number in range(4, 9)] == [[]] * 5
    assert shop.alerts() == []


def test_a_file_that_breaks_is_told_and_the_last_good_one_is_checked(cli, shop):
    shop.file.write_text("fields: [")
    assert shop.day(page().replace("h1", "h2")) == ["lamps.heading"]
    assert any("wrapper file cannot be used" in title for title in shop.receiver.titles())
    cli("wrapper", "remove", "lamps")
    assert (cli.json("incidents"), cli.json("wrapper", "list")) == ([], [])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("fields:\n  a: 'p['", "a: 'p[' is not valid CSS"),
        ("fields:\n  a: {selector: p, regex: '('}", "not a regular expression"),
        ("fields:\n  a: {selector: p, jmespath: 'a..'}", "not JMESPath"),
        ("fields:\n  a: {selecter: p}", "Did you mean 'selector'?"),
        ("fields:\n  a: #price\n", "Put it in quotes"),
        ("fields:\n  a: p\n  a: b", "duplicate key"),
        ("version: 2\nfields: {a: p}", "Upgrade domdrift"),
        ("", "is empty"),
    ],
)
def test_a_bad_file_is_explained(cli, home, tmp_path, text, said):
    (tmp_path / "bad.yaml").write_text(text)
    assert said in cli("wrapper", "add", tmp_path / "bad.yaml", status=2).stderr


def test_a_page_that_is_not_watched_is_named(cli, home, tmp_path):
    said = cli("wrapper", "add", tmp_path / "w.yaml", "--page=lamps", "--field=price=.price::text").stderr
    assert "no watched page is called lamps" in said


def test_a_selector_that_only_the_other_engine_matches_gets_a_hint(cli, shop, tmp_path):
    shop.day(page(INTRO + products() + "<table><tr><td>2 kg</table>" + REVIEWS))
    said = cli("wrapper", "add", tmp_path / "new.yaml", "--page=shop", "--field=weight=tbody td", status=1)
    assert "would with `engine: html5`" in said.stderr


def test_the_documented_file_checks_a_url_with_no_home(cli, site, tmp_path):
    text = re.search(
        r"```yaml\n(engine.*?)```", (Path(__file__).parents[3] / "docs" / "wrappers.md").read_text(), re.DOTALL
    )[1]
    (file := tmp_path / "shop.yaml").write_text(text)
    good = page().replace("</head>", '<script type="application/ld+json">{"brand": {"name": "Lux"}}</script></head>')
    site["/"], site["/new"] = good, good.replace('"price"', '"cost"')
    values = {record["field"]: record["values"][0] for record in cli.json("wrapper", "check", file, site.url())}
    assert (values["rows.price"], values["rows.link"], values["brand"]) == ("10", "/", "Lux")
    records = cli.json("wrapper", "check", file, site.url("/new"), "--baseline", site.url(), status=1)
    assert [record["repair"] for record in records if record["status"] == "broken"] == ["span.cost::text"]
    assert not (tmp_path / "home").exists()


def test_suggest_and_audit(cli, shop):
    shop.day(page("<div>" + INTRO + products() + REVIEWS + "</div>"))
    best = cli.json("wrapper", "suggest", "shop", "--text=12.00")[0]
    assert (best["selector"], best["count"], best["worked"]) == ("span.price::text", 8, 2)
    cli("wrapper", "field", "lamps", "lead", "/html/body/main/div/section[1]/p[1]/text()")
    audited = {record["field"]: record for record in cli.json("wrapper", "audit", "lamps")}
    assert audited["rows.price"]["rating"] == "sturdy"
    assert [audited["lead"][key] for key in ("rating", "worked", "sturdier_worked")] == ["fragile", 1, 2]
    assert "not on that page" in cli("wrapper", "suggest", "shop", "--text=sofa", status=2).stderr


@pytest.mark.slow
def test_a_redesign_leads_the_report(cli, shop):
    from pypdf import PdfReader

    shop.day(REDESIGNED)
    text = PdfReader(cli("report").stdout.strip()).pages[0].extract_text()
    assert 0 < text.index("Broken and mended scrapers") < text.index("Incidents")


def test_a_field_that_reads_the_top_of_a_list_is_repaired_to_the_top(cli, shop):
    def news(day, name):
        items = "".join(
            f'<li><a class="{name}">{word * 3} story of the day</a>' for word in "abcdefghijkl"[day : day + 6][::-1]
        )
        return page(f'{INTRO}{products()}<ol class="news">{items}</ol>')

    for day in range(3):
        shop.day(news(day, "story"))
    cli("wrapper", "field", "lamps", "top", "ol.news li:first-child a.story::text")
    assert shop.day(news(4, "headline")) == ["lamps.top"]
    assert "→ “jjj story of the day”" in shop.alerts()[0]
