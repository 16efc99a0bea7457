"""`fix` on two files, failing cases, and edits by another program."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.monitor.scrapers.conftest import FRAME, NAMES, detail, listing, write
from tests.monitor.scrapers.test_spiders import TEAS

HEAD = "import lxml.html, parsel\nfrom bs4 import BeautifulSoup\nfrom lxml.etree import XPath\n"
# The price is now in cents, which no selector can mend.
IN_CENTS = detail(2).replace('<span class="price">£6.50</span>', '<i data-cents="650"></i>')
FLOAT = """
    import parsel

    def read(html, url):
        page = parsel.Selector(html)
        return {"name": page.css("h1::text").get(), "price": float(page.css("span.price::text").get().split("£")[1])}
"""
MENDED = FLOAT.replace(
    'float(page.css("span.price::text").get().split("£")[1])', 'int(page.css("i::attr(data-cents)").get()) / 100'
)


@pytest.fixture
def fix(cli, source, tmp_path, scrapy_python):
    def run(old, new, *options, status=1):
        files = write(tmp_path, {"old.html": old, "new.html": new})
        options = options if options and options[0].startswith("--scrapy") else ("--call=reader:read", *options)
        code = "--source", source, "--python", scrapy_python
        return cli.json("fix", files / "old.html", files / "new.html", *options, *code, status=status)

    return run


def reader(source, expression, top=""):
    body = "    page, tree, soup = parsel.Selector(html), lxml.html.fromstring(html), BeautifulSoup(html, 'lxml')\n"
    body += f"    return {{'name': soup.h1.text, 'price': {expression}}}\n"
    (source / "reader.py").write_text(f"{HEAD}{top}\ndef read(html, url):\n{body}")


def applied(source, answer):
    subprocess.run(["git", "apply"], input=answer["patch"].encode(), cwd=source, check=True)
    return (source / "reader.py").read_text()


@pytest.mark.parametrize(
    ("top", "expression", "written"),
    [
        ("", "page.css('span.price::text').get()", "page.css('span.cost::text').get()"),
        ("", """tree.xpath("//span[@class='price']")[0].text""", """tree.xpath("//span[contains(@class, 'cost')]")"""),
        ("", "tree.find_class('price')[0].text", "tree.find_class('cost')[0].text"),
        ("", "soup.find('span', {'class': 'price'}).text", "soup.find('span', {'class': 'cost'}).text"),
        ("", "soup.select_one('main .price').text", "soup.select_one('span.cost').text"),
        ("PRICE = XPath('//span[@class=\"price\"]/text()')", "PRICE(tree)[0]", 'PRICE = XPath("//span[contains('),
        ("FIELDS = {'price': 'span.price'}", "page.css(f\"{FIELDS['price']}::text\").get()", "{'price': 'span.cost'}"),
    ],
)
def test_a_patch_is_in_the_sources_own_style(fix, source, tmp_path, top, expression, written):
    reader(source, expression, top)
    before = (source / "reader.py").read_text()
    answer = fix(detail(1), detail(2, price="cost"))
    assert (answer["status"], answer["items_patched"]) == ("patched", [{"name": "Ceylon", "price": "£6.50"}])
    assert (source / "reader.py").read_text() == before
    assert not (tmp_path / "home").exists()
    after = applied(source, answer)
    assert written in after
    assert sum(one != other for one, other in zip(before.splitlines(), after.splitlines(), strict=True)) == 1
    assert fix(detail(2, price="cost"), detail(3, price="cost"), status=0)["patch"] is None


@pytest.mark.parametrize(
    "name",
    [
        "a&quot;);open('ran','w')#",
        "a');open(&quot;ran&quot;,&quot;w&quot;)#",
        "a\\",
        "a\nb",
        "{open('ran','w')}",
        "%s{0}",
    ],
)
@pytest.mark.parametrize("expression", ["page.css(f'span.price::{\"text\"}').get()", "soup.find(class_='price').text"])
def test_a_sites_text_stays_text_in_the_patch(fix, source, name, expression):
    reader(source, expression)
    calls = sum(isinstance(node, ast.Call) for node in ast.walk(ast.parse((source / "reader.py").read_text())))
    answer = fix(detail(1), detail(1, price=name).replace("</main>", "<span>Free delivery</span></main>"))
    assert answer["items_patched"] == [{"name": "Bancha", "price": "£5.50"}]
    assert sum(isinstance(node, ast.Call) for node in ast.walk(ast.parse(applied(source, answer)))) == calls


def test_rows_and_their_fields_are_patched_together(fix, source):
    code = """
        import parsel
        def read(html, url):
            for row in parsel.Selector(html).css("li.tea"):
                row.css("img.unused")
                yield {"name": row.css("a.more::text").get(), "stock": row.css("span.stock::text").get().strip()}
    """
    write(source, {"reader.py": code})
    new = listing(range(3, 10), "open").replace('"tea"', '"card"').replace('"stock"', '"left"')
    answer = fix(listing(), new)
    assert answer["items_patched"][0] == {"name": NAMES[3], "stock": "6 left"}
    assert [place["place"] for place in answer["places"]] == ["reader.py:3", "reader.py:5"]


def test_a_shorter_list_is_no_break_but_rows_that_are_missed_are(fix, source):
    code = "import parsel\ndef read(html, url):\n    names = parsel.Selector(html).css('li.tea a::text').getall()\n"
    code += "    return [{'name': name} for name in names]\n"
    write(source, {"reader.py": code})
    assert fix(listing(range(10)), listing([1]), status=0)["status"] == "ok"
    missed = listing(range(10)).replace('"tea"', '"tea-card"').replace('"tea-card"', '"tea"', 1)
    assert "it gives 1 item" in fix(listing(range(10)), missed)["problems"][0]


@pytest.mark.parametrize(
    "main",
    [
        '<h1>Ceylon</h1><p class="story">This tea is no longer sold.</p>',
        '<h1>Ceylon</h1><span class="note">Soon</span>',
    ],
)
def test_no_patch_is_better_than_a_wrong_one(fix, source, main):
    reader(source, "page.css('span.price::text').get()")
    answer = fix(detail(1), FRAME.format(title="Ceylon", main=main))
    assert (answer["status"], answer["patch"], answer["place"]) == ("broken", None, "reader.py:7")


def test_a_helper_of_scrapers_that_cannot_be_tried_is_left_alone(fix, source):
    uses = "import parsel\nfrom helpers import price_of\n"
    uses += "def read(html, url):\n    return {'price': price_of(parsel.Selector(html))}\n"
    write(
        source,
        {"helpers.py": "def price_of(page):\n    return page.css('span.price::text').get()\n", "reader.py": uses},
    )
    assert fix(detail(1), detail(2, price="cost"))["status"] == "patched"
    write(source, {"mugs.py": uses})
    assert fix(detail(1), detail(2, price="cost"))["status"] == "broken"


def test_a_spider_and_a_command(cli, fix, shop, source, tmp_path):
    shop.add_spiders(teas=TEAS.replace(", stock):", ", stock=1):").replace('["shelf"]', '.get("shelf")'))
    assert "span.cost::text" in fix(detail(1), detail(2, price="cost"), f"--scrapy={source}")["patch"]
    command = "--command", r"""sed -n 's/.*class="price">\([^<]*\).*/{"price": "\1"}/p'""", "--source", source
    assert cli.json("fix", tmp_path / "old.html", tmp_path / "new.html", *command, status=1)["status"] == "broken"
    assert cli.json("fix", tmp_path / "old.html", tmp_path / "old.html", *command)["status"] == "ok"


def test_a_function_that_fetches_is_given_the_page(fix, source):
    code = "import requests, parsel\ndef read():\n    page = parsel.Selector(requests.get('https://tea.test/').text)\n"
    write(source, {"reader.py": code + "    return {'price': page.css('.price::text').get()}\n"})
    assert fix(detail(1), detail(2, price="cost"))["items_patched"] == [{"price": "£6.50"}]


def test_the_failing_cases_test_fails_until_the_scraper_is_mended(cli, shop, tmp_path, scrapy_python):
    shop.add_function(FLOAT, "--url", shop.site.url("/tea/1"))
    assert "wrapper replay" in cli("wrapper", "case", "teas", "--out", tmp_path / "passing").stderr
    shop.site["/tea/1"] = IN_CENTS
    shop.day()
    assert "wrapper case teas" in shop.alerts()[0]
    cli("wrapper", "case", "teas", "--out", case := tmp_path / "case")
    assert ((case / "old.html").read_text(), (case / "new.html").read_text()) == (detail(1), IN_CENTS)
    assert json.loads((case / "old_items.json").read_text()) == [{"name": "Bancha", "price": 5.5}]
    assert json.loads((case / "candidates.json").read_text())[0]["place"] == "reader.py:5"
    assert [query["results"] for query in json.loads((case / "trace.json").read_text())["new"]] == [1, 0]

    def test():
        return subprocess.run(
            [scrapy_python, "-m", "pytest", "-q"], cwd=case, capture_output=True, text=True, check=False
        )

    assert "1 failed" in test().stdout
    shop.write({"reader.py": MENDED})
    assert "1 passed" in test().stdout


@pytest.mark.parametrize(
    ("edited", "rejected"),
    [
        (MENDED, None),
        (FLOAT, "it changed no file"),
        (MENDED.replace('int(page.css("i::attr(data-cents)").get()) / 100', "None"), "price: it has no value"),
        (
            MENDED.replace('int(page.css("i::attr(data-cents)").get()) / 100', "6.5"),
            "price is no longer read from the page",
        ),
        (
            MENDED.replace('int(page.css("i::attr(data-cents)").get()) / 100', 'page.css("h1::text").get()'),
            "price: its value was",
        ),
    ],
    ids=["good", "none", "empty", "constant", "another field"],
)
def test_another_programs_edit_is_verified_and_shown(fix, source, tmp_path, edited, rejected):
    before = (write(source, {"reader.py": FLOAT}) / "reader.py").read_text()
    write(tmp_path, {"edited.py": edited})
    command = f'test -f "$DOMDRIFT_CASE/new.html" && echo working && cp {tmp_path}/edited.py reader.py'
    answer = fix(detail(1), IN_CENTS, "--with", command)
    assert (source / "reader.py").read_text() == before
    if rejected:
        assert (answer["status"], answer["patch"], answer["rejected"][: len(rejected)]) == ("broken", None, rejected)
    else:
        assert (answer["status"], applied(source, answer)) == ("patched", (tmp_path / "edited.py").read_text())


def test_a_scraper_that_does_not_import_is_bad_input(cli, source, tmp_path):
    page = write(tmp_path, {"old.html": detail(1)}) / "old.html"
    said = cli("fix", page, page, "--call=reader:read", "--source", source, "--python", sys.executable, status=2).stderr
    assert "No module named 'reader'" in said
    assert "is not a case" in cli("fix", source, status=2).stderr


def test_a_failing_case_of_the_first_format_is_still_patched(cli, tmp_path, scrapy_python):
    """Release 206088d wrote this case of a spider, whose price then had another class."""
    write(tmp_path, json.loads((Path(__file__).parents[2] / "fixtures/failing-case-1.json").read_text()))
    answer = cli.json("fix", tmp_path / "case", "--source", tmp_path / "src", "--python", scrapy_python, status=1)
    assert "span.cost::text" in answer["patch"]
