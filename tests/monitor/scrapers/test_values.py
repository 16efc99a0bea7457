"""Wrong values, the user's rules and the user's word, from the command line."""

from itertools import starmap

from tests.monitor.scrapers.conftest import FRAME, NAMES, listing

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


def test_a_patch_follows_a_column_to_its_heading(cli, shop):
    def table(*headings):
        def row(n, name):
            cells = {"Lot": f"A-{n}", "Tea": f"{name} leaf", "Buyer": f"{NAMES[n - 3]} Ltd"}
            return "".join(f"<td>{cells[heading]}</td>" for heading in headings)

        rows = ["".join(f"<th>{heading}</th>" for heading in headings), *starmap(row, enumerate(NAMES))]
        return FRAME.format(title="Lots", main=f"<table>{''.join(f'<tr>{cells}</tr>' for cells in rows)}</table>")

    code = (
        READER.partition("for tea")[0]
        + """for row in Selector(html).xpath("//tr[td]"):
            yield {"lot": row.xpath("td[1]/text()").get(), "tea": row.xpath("td[2]/text()").get()}
    """
    )
    shop.site["/"] = table("Lot", "Tea")
    shop.add_function(code, "--url", shop.site.url())
    shop.site["/"] = table("Lot", "Buyer", "Tea")
    (incident,) = shop.day(status=1)
    assert "under “Buyer”, though “Tea” is still in the page" in incident["reason"]
    assert 0 < incident["confidence"] <= 1
    cli("wrapper", "accept", "teas")
    assert shop.day(status=0) == []
    assert cli.json("extract", "teas")[-1]["items"][0] == {"lot": "A-0", "tea": "Assam leaf"}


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
