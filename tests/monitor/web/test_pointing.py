"""From a broken field or scraper to a working one, in a real browser."""

import re
import zipfile

import pytest
from playwright.sync_api import expect

from monitor.web.server import serving
from monitor.web.tokens import sign_in_link
from tests.monitor.scrapers.conftest import shop, source  # noqa: F401 - fixtures
from tests.monitor.web.conftest import REPAIR, configure
from tests.servers.mail import MailServer
from tests.servers.postgres import free_port

TEAS = ("Assam", "Bancha", "Ceylon", "Darjeeling", "Formosa", "Genmaicha")
FILLER = "<p>Every tea is picked in spring, and is rolled and dried on the estate within a day.</p>" * 3


def listing(row):
    rows = "".join(f'<li class="tea"><h2>{name}</h2>{row(number)}</li>' for number, name in enumerate(TEAS))
    return f'<!doctype html><title>Teas</title><main><h1>Teas</h1>{FILLER}<ul class="teas">{rows}</ul></main>'


BEFORE = listing(lambda n: f'<span class="price">£{n + 4}.50</span>')
# Nothing says which of the amounts is the price.
AFTER = listing(
    lambda n: "".join(f'<b class="{name}">£{n + more}.20</b> ' for name, more in (("aa", 20), ("bb", 30), ("cc", 40)))
)


@pytest.fixture
def broken(cli, home, site, clock):
    def watch(fields, before=BEFORE, after=AFTER):
        site["/"] = before
        cli("add", site.url(), "--name=teas")
        (home.path / "teas.yaml").write_text(f"version: 1\npages: [teas]\nfields: {fields}\n")
        cli("wrapper", "add", home.path / "teas.yaml")
        cli("check")
        site["/"] = after
        clock.sleep(86_400)
        cli("check", status=1)

    return watch


def test_from_a_mailed_alert_with_an_unsure_repair_to_a_working_field(cli, home, broken, chromium, monkeypatch):
    monkeypatch.setattr("monitor.alerts.sender.Sender._draw", lambda *_: None)
    (mail := MailServer()).start()
    configure(home, f'[alerts]\nurls = ["{mail.url}"]\n[web]\nport = {free_port()}\n')
    with serving(home), chromium.new_context() as context:
        broken('{price: "span.price::text"}')
        mail.close()
        (text,) = [message.get_body(["plain"]).get_content() for message in mail.messages]
        assert "Repair:" not in text and "token" not in text
        tab = context.new_page()
        tab.goto(re.search(r"Dashboard: (\S+)", text)[1])
        tab.get_by_label("The link, or its token").fill(sign_in_link(home))
        tab.get_by_role("button", name="Sign in").click()
        tab.get_by_role("link", name="Point at the value").click()
        tab.frame_locator(".view").get_by_text("£32.20").click()
        best = tab.locator(".choice").first
        expect(best).to_contain_text("The list: 6 values")
        expect(tab.frame_locator(".view").locator("[data-dd-mark=field]")).to_have_count(6)
        best.get_by_role("button", name="Save as price").click()
        expect(tab.locator(".facts")).to_contain_text("Recovered")
    assert "b.bb::text" in (home.path / "teas.yaml").read_text()
    assert cli.json("wrapper", "check")[0]["status"] == "ok"


def test_a_nested_field_is_chosen_by_keyboard_and_typed_within_its_rows(home, broken, open_tab):
    broken('{rows: {selector: "li.tea", fields: {price: "./span/text()"}}}')
    tab = open_tab("/captures/2?field=teas.rows.price")
    tab.get_by_label("Or type a selector").fill("./b[3]/text()")
    tab.keyboard.press("Enter")
    expect(tab.locator(".choice")).to_contain_text("6 values, within 6 rows")
    tab.get_by_label("Search for a value").fill("21.20")
    tab.keyboard.press("Enter")
    expect(tab.locator(".choice").first).to_contain_text("£20.20")
    tab.get_by_label("Without its styles").focus()
    for key in ("Tab", *["ArrowDown"] * 7, "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator(".choice").first).to_contain_text("£30.20")
    expect(tab.get_by_role("button", name="Save as rows.price").first).to_be_focused()
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("status")).to_contain_text("The selector was written")
    assert "bb" in (home.path / "teas.yaml").read_text()


@pytest.mark.parametrize("placeholder", ['src="/blank.gif"', ""])
def test_a_lazy_loaded_image_offers_its_real_address(broken, open_tab, placeholder):
    before = listing(lambda n: f'<img class="photo" src="/tea/{n}.jpg">')
    after = listing(lambda n: f'<img class="lazy" {placeholder} data-src="/new/{n}.webp" alt="Tea {n}">')
    broken('{photo: "img.photo::attr(src)"}', before, after)
    tab = open_tab("/captures/2?field=teas.photo")
    tab.frame_locator(".view").get_by_alt_text("Tea 2").click()
    expect(tab.locator(".choice").first).to_contain_text(re.compile(r"attr\(data-src\).*/new/0.webp", re.DOTALL))
    assert ("/blank.gif" in tab.locator("#choices").inner_text()) == bool(placeholder)


def test_a_chosen_selector_does_not_silently_break_other_pages(cli, home, site, broken, browser):
    site["/other"] = BEFORE
    cli("add", site.url("/other"), "--tag=tea")
    broken('{price: "span.price::text"}\ntags: [tea]')
    capture, file = cli.json("series", "teas")[-1]["capture_id"], home.path / "teas.yaml"
    save = {"field": "teas.price", "was": "span.price::text"}
    for selector, status, said in (("b.bb::text", 409, "would break"), ("i", 400, "reads nothing"), ("b[", 400, "CSS")):
        answer = browser.submit(f"/captures/{capture}/field", **save, selector=selector)
        assert (answer.status_code, said in answer.text, f'value="{selector}"' in answer.text) == (status, True, True)
    assert "edited meanwhile" in browser.submit(f"/captures/{capture}/field", **save | {"was": "p"}, selector="b").text
    assert '"span.price::text"' in file.read_text()
    browser.submit(f"/captures/{capture}/field", **save, selector="b.bb::text, span.price::text")
    assert {one["status"] for one in cli.json("wrapper", "check")} == {"ok"}


def test_a_json_field_is_found_by_its_value(home, site, broken, browser):
    rows = [{"name": name, "price": number + 4} for number, name in enumerate(TEAS)]
    after = [{"name": row["name"], "aa": row["price"] + 20, "bb": row["price"] + 30} for row in rows]
    broken('{price: {jmespath: "[].price"}}', *(str(one).replace("'", '"') for one in (rows, after)))
    assert "jmespath:[].bb" in browser.get("/captures/2/choices?field=teas.price&text=36").text
    assert "written" in browser.submit("/captures/2/field", field="teas.price", selector="jmespath:[].bb").text
    assert "[].bb" in (home.path / "teas.yaml").read_text()


def test_an_offered_repair_shows_its_grounds_and_keeps_the_note(cli, home, redesign, open_tab):
    redesign()
    tab = open_tab("/incidents/1", permissions=["clipboard-read", "clipboard-write"])
    expect(tab.locator(".repair")).to_contain_text(re.compile(r"Confidence: \d+%"))
    tab.get_by_role("button", name="Copy the selector").click()
    expect(tab.get_by_role("button", name="Copied")).to_be_visible()
    assert tab.evaluate("navigator.clipboard.readText()") == REPAIR
    tab.get_by_label("A note to keep with it").fill("Seen on the site")
    tab.get_by_role("button", name="Accept the repair").press("Enter")
    expect(tab.locator(".history")).to_contain_text("Seen on the site")
    assert REPAIR in (home.path / "prices.yaml").read_text()


def test_a_repair_shows_the_label_beside_its_values(broken, browser):
    def product(label, name):
        return f'<main><h1>Assam</h1>{FILLER}<p>{label} <span class="{name}">£4.50</span></p></main>'

    broken('{price: "span.price::text"}', product("Price:", "price"), product("Price:", "cost"))
    assert browser.get("/incidents/1").text.count(">Price:</span> £4.50") == 2


READER = """
    from parsel import Selector

    def read(html, url):
        for row in Selector(html).css("li.tea"):
            yield {"name": row.css("h2::text").get(), "price": float(row.css("span.price::text").get()[1:])}
"""


def test_a_scraper_is_patched_by_pointing(shop, open_tab):  # noqa: F811
    shop.site["/"] = BEFORE
    shop.cli("add", shop.site.url(), "--name=list")
    shop.add_function(READER, "--page=list")
    shop.day()
    # Only the first amounts are about as large as the old prices.
    shop.site["/"] = re.sub(r'"aa">£(\d+)', lambda amount: f'"aa">£{int(amount[1]) - 15}', AFTER)
    (incident,) = [one for one in shop.day() if one["kind"] == "wrapper"]
    assert "b.bb" not in incident["patch"]  # It has guessed another.
    tab = open_tab("/")
    expect(tab.locator(".scrapers")).to_contain_text("100% of its data")
    tab.get_by_role("link", name="a patch waits").click()
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download the failing case").click()
    assert "failing-case/test_scraper.py" in zipfile.ZipFile(download.value.path()).namelist()
    tab.get_by_role("link", name="Point at the value").click()
    tab.get_by_label("Or type a selector").fill("h2::text")
    tab.keyboard.press("Enter")
    tab.get_by_role("button", name="Make it a patch").click()
    expect(tab.get_by_role("alert")).to_contain_text("does not pass: ValueError")
    tab.frame_locator(".view").get_by_text("£33.20").click()
    expect(tab.locator(".choice").first).to_contain_text("£30.20")
    tab.get_by_role("button", name="Make it a patch").first.click()
    expect(tab.locator(".patch")).to_contain_text('row.css("b.bb::text")')
    assert "b.bb" not in (shop.source / "reader.py").read_text()
    shop.day()  # A newer capture keeps the choice.
    tab.reload()
    tab.get_by_role("button", name="Apply the patch").click()
    expect(tab.get_by_role("status")).to_contain_text("The scraper works again")
    assert "b.bb::text" in (shop.source / "reader.py").read_text()
    tab.goto("/scrapers/teas")
    tab.get_by_label("price. The arrow keys").press("Home")
    expect(tab.locator(".small-plots")).to_contain_text("100 % filled")
