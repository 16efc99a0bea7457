"""Wrong values, the user's rules and the user's word, from the command line."""

import re

import pytest

from tests.monitor.scrapers.conftest import FRAME, NAMES, detail, listing

READER = """
    from parsel import Selector

    def read(html, url):
        for tea in Selector(html).css("li.tea"):
            yield {"name": tea.css("a::text").get(), "stock": tea.css("span::text").get().strip()}
"""


def test_unread_rows_are_told_and_a_false_alarm_teaches_but_excuses_no_crash(cli, shop):
    def half_read(numbers):
        return listing(numbers).replace('class="tea"', 'class="sold"', 5)

    shop.site["/"] = listing(range(10))
    shop.add_function(READER, "--url", shop.site.url())
    shop.site["/"] = half_read(range(10))
    (incident,) = shop.day(status=1)
    assert "5 more like them stand unread" in incident["reason"]
    assert "wrapper accept teas --relearn" in shop.alerts()[0]

    cli("label", shop.site.url(), "--false-alarm")
    shop.site["/"] = half_read(reversed(range(10)))
    assert shop.day(status=0) == []

    shop.site["/"] = listing(range(10)).replace("span", "em")
    (incident,) = shop.day(status=1)
    assert "cannot be normal" in cli("label", shop.site.url(), "--false-alarm", status=2).stderr
    assert (shop.statuses(), len(shop.incidents())) == ({"teas": "broken"}, 1)

    shop.edit("reader.py", ', "stock": tea.css("span::text").get().strip()', "")
    assert shop.day(status=0) == []


def test_the_users_rules_are_never_learned_away(cli, shop):
    shop.add_function(READER, "--url", shop.site.url())
    shop.file.write_text(shop.file.read_text() + "expect: {min_items: 5, schema: item.json}\n")
    assert "item.json cannot be read" in cli("wrapper", "add", shop.file, status=2).stderr
    shop.file.with_name("item.json").write_text('{"required": ["name"]}')
    assert shop.day(status=0) == []

    shop.stock(range(4))
    (incident,) = shop.day(status=1)
    assert "it gives 4 items, and `min_items` is 5" in incident["reason"]
    assert "--relearn" not in shop.alerts()[0]
    assert "breaks a rule of yours" in cli("wrapper", "accept", "teas", "--relearn", status=2).stderr


LOTS = """for row in response.xpath("//tr[td]"):
                yield {"lot": row.xpath("td[1]/text()").get(), "tea": row.xpath("td[2]/text()").get()}
"""
LOTS_FUNCTION = f"""
    from parsel import Selector

    def read(html, url):
            response = Selector(html)
            {LOTS}"""
LOTS_SPIDER = f"""
    import scrapy

    class Teas(scrapy.Spider):
        name = "teas"
        start_urls = ["SHOP" + letter for letter in "LETTERS"]

        def parse(self, response):
            {LOTS}"""


def stock_lots(shop, *headings, sold_as="leaf", firm="Ltd", table="table"):
    def row(letter, n, name):
        cells = {"Lot": f"{letter}-{n}", "Tea": f"{name} {sold_as}", "Buyer": f"{NAMES[n - 3]} {firm}"}
        return [f"<td>{cells[heading]}</td>" for heading in headings]

    for letter in "AB":
        rows = [[f"<th>{heading}</th>" for heading in headings], *(row(letter, *tea) for tea in enumerate(NAMES))]
        lines = "".join(f"<tr>{''.join(cells)}</tr>" for cells in rows)
        shop.site[f"/{letter}"] = FRAME.format(title="Lots", main=f"<{table}>{lines}</table>")


def add_lots(cli, shop, kind, rows="//tr[td]"):
    """Register a wrapper of that kind, and return the file that has its selectors."""
    if kind == "call":
        shop.add_function(LOTS_FUNCTION.replace("//tr[td]", rows), "--url", shop.site.url("/A"))
        return shop.source / "reader.py"
    cli("wrapper", "add", shop.file, f"--field=tea=xpath:{rows}/td[2]/text()", "--url", shop.site.url("/A"))
    return shop.file


@pytest.mark.parametrize(
    "spider_pages", [None, *(pytest.param(pages, marks=pytest.mark.slow) for pages in ("A", "AB"))]
)
def test_a_patch_follows_a_column_to_its_heading(cli, shop, spider_pages):
    stock_lots(shop, "Lot", "Tea")
    if spider_pages:
        shop.add_spiders(teas=LOTS_SPIDER.replace("LETTERS", spider_pages))
    else:
        shop.add_function(LOTS_FUNCTION, "--url", shop.site.url("/A"))
    stock_lots(shop, "Lot", "Buyer", "Tea")
    (incident,) = shop.day(status=1)
    assert "under “Buyer”, though “Tea” is still in the page" in incident["reason"]
    assert 0 < incident["confidence"] <= 1
    cli("wrapper", "accept", "teas")
    assert shop.day(status=0) == []
    assert cli.json("extract", "teas")[-1]["items"][0] == {"lot": "A-0", "tea": "Assam leaf"}


@pytest.mark.parametrize("kind", ["call", "selectors"])
def test_it_and_its_case_are_mended_only_by_an_edit_that_reads_under_the_same_heading(cli, shop, tmp_path, kind):
    def status_of_case():
        (run,) = cli.json("wrapper", "replay", tmp_path / "case", status=None)
        return run["status"]

    stock_lots(shop, "Lot", "Tea")
    file = add_lots(cli, shop, kind)
    stock_lots(shop, "Lot", "Buyer", "Tea", sold_as="buds")
    shop.day(status=1)
    cli("wrapper", "case", "teas", "--out", tmp_path / "case")
    written, statuses = file.read_text(), []
    for query in ("td[2]/text()", "td[2]//text()", "td[3]/text()"):
        file.write_text(written.replace("td[2]/text()", query))
        statuses.append((status_of_case(), cli.json("wrapper", "check", status=None)[0]["status"]))
    assert statuses == [("broken", "broken"), ("broken", "broken"), ("mended", "ok")]


@pytest.mark.parametrize("kind", ["call", "selectors"])
def test_a_mend_of_the_rows_does_not_hide_a_column_that_has_moved_too(cli, shop, kind):
    def broken_ids():
        return [incident["id"] for incident in shop.day() if incident["kind"] == "wrapper"]

    stock_lots(shop, "Lot", "Tea", table="table id='lots'")
    file = add_lots(cli, shop, kind, rows="//table[@id='lots']//tr[td]")
    stock_lots(shop, "Lot", "Buyer", "Tea", table="table id='sales'")
    first = broken_ids()
    file.write_text(file.read_text().replace("lots", "sales"))
    assert broken_ids() == first != []
    assert "though “Tea” is still in the page" in cli.json("wrapper", "list")[0]["why"]
    file.write_text(file.read_text().replace("td[2]", "td[3]"))
    assert broken_ids() == []


def test_another_spelling_of_a_selector_mends_nothing_on_a_later_page(cli, shop):
    stock_lots(shop, "Lot", "Tea")
    file = add_lots(cli, shop, "selectors")
    stock_lots(shop, "Lot", "Buyer", "Tea")
    shop.day(status=1)
    file.write_text(file.read_text().replace("td[2]", "td[position()=2]"))
    stock_lots(shop, "Lot", "Buyer", "Tea", firm="Inc")
    assert len(shop.day(status=1)) == 1


def test_an_edit_that_cures_nothing_excuses_no_new_shape(shop):
    shop.add_function(READER, "--url", shop.site.url())
    shop.site["/"] = listing().replace("span", "em")
    shop.day(status=1)
    shop.write({"unrelated.py": "X = 1"})
    shop.site["/"] = re.sub(r"(\d) left", r"/stock/\1", listing())
    assert len(shop.day(status=1)) == 1


def test_choosing_the_other_of_two_like_elements_ends_the_incident(shop):
    def stock(*bases):
        def spans(match):
            return "".join(f'<span class="stock">{base + int(match[1])} left</span>' for base in bases)

        shop.site["/"] = re.sub(r'<span class="stock">(\d+) left</span>', spans, listing(range(10)))

    stock(200)
    shop.add_function(READER, "--url", shop.site.url())
    stock(240, 220)
    (incident,) = shop.day(status=1)
    assert "a new element of the same kind" in incident["reason"]
    shop.edit("reader.py", "span::text", "span:last-child::text")
    assert shop.day(status=0) == []


def test_removing_a_field_that_has_gone_blank_ends_the_incident(shop):
    shop.add_function(READER.replace(".strip()", ""), "--url", shop.site.url())
    shop.site["/"] = listing().replace("span", "em")
    shop.day(status=1)
    shop.edit("reader.py", ', "stock": tea.css("span::text").get()', "")
    assert shop.day(status=0) == []


def test_text_that_the_site_has_garbled_does_not_stand_in_the_way_of_a_patch(shop):
    def menu(mark, word):
        rows = "".join(f'<li class="{mark}">{word} from {name}</li>' for name in NAMES)
        return FRAME.format(title="Menu", main=f"<h1>Menu</h1><ul>{rows}</ul>")

    shop.site["/menu"] = menu("drink", "Café")
    code = """
        import parsel
        def read(html, url):
            return {"url": url, "drinks": parsel.Selector(html).css("li.drink::text").getall()}
    """
    shop.add_function(code, "--url", shop.site.url("/menu"))
    shop.site["/menu"] = menu("cup", "CafÃ©")
    (incident,) = [one for one in shop.day() if one["kind"] == "wrapper"]
    assert "li.cup::text" in incident["patch"]


PICTURES = """
    import scrapy

    class Teas(scrapy.Spider):
        name = "teas"
        start_urls = ["SHOP"]

        def parse(self, response):
            yield from response.follow_all(css="a.more", callback=self.parse_tea)

        def parse_tea(self, response):
            yield {
                "name": response.css("h1::text").get(),
                "image": response.css("img::attr(src)").get(),
                "price": response.css(".price::text").get(),
            }
"""


PLAIN = '<img src="/photos/{n}.jpg"><b class="price">£{n}4.50</b>'
LAZY = PLAIN.replace('src="', 'src="/blank.gif" data-src="')


@pytest.fixture
def stock(shop):
    """Have a spider read three days of plain pages, and return a function that changes them."""

    def serve(numbers, markup):
        shop.site["/"] = listing(numbers)
        for number in numbers:
            shop.site[f"/tea/{number}"] = detail(number, price="tax").replace(
                "</h1>", f"</h1>{markup.format(n=number)}"
            )

    serve(range(1, 5), PLAIN)
    shop.add_spiders(teas=PICTURES)
    assert [shop.day(status=0) for _ in range(2)] == [[], []]
    return serve


def test_a_placeholder_in_a_spiders_samples_stays_a_break_on_other_pages_until_it_is_mended(cli, shop, stock, tmp_path):
    stock(range(1, 5), LAZY)
    (incident,) = shop.day(status=1)
    assert "it is “/blank.gif” in all 3 places" in incident["reason"]
    assert "::attr(data-src)" in incident["patch"]
    cli("wrapper", "case", "teas", "--out", case := tmp_path / "case")
    assert "/blank.gif" in cli("wrapper", "replay", case, status=1).stdout

    stock(range(5, 10), LAZY)
    assert [still["id"] for still in shop.day(status=1)] == [incident["id"]]

    shop.edit("shop/spiders/teas.py", "attr(src)", "attr(data-src)")
    assert shop.day(status=0) == []
    cli("wrapper", "replay", case, status=0)


def test_a_struck_out_price_that_now_comes_first_is_told_and_patched(shop, stock):
    stock(range(1, 5), PLAIN.replace("<b ", '<del class="price">£{n}9.50</del><ins ').replace("</b>", "</ins>"))
    (incident,) = shop.day(status=1)
    assert "del.price" in incident["reason"] and '"ins.price::text"' in incident["patch"]


def test_a_spider_is_not_patched_to_read_a_fee_where_the_price_was(shop, stock):
    stock(range(1, 10), PLAIN.replace('"price">£{n}4.50', '"fee">£1.{n}0'))
    (incident,) = shop.day(status=1)
    assert "price" in incident["reason"] and incident["patch"] is None


def test_a_form_that_the_site_has_changed_holds_back_no_patch_for_another_field(shop, stock):
    stock(range(1, 5), PLAIN.replace('"price"', '"amount"').replace('src="', 'src="https://cdn.test'))
    (incident,) = shop.day(status=1)
    assert "b.amount::text" in incident["patch"]
