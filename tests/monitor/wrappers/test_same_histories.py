"""A file of selectors and a function that read the same values get the same incidents."""

import re
import sys

import pytest

from monitor.scrapers.runner_pool import close_runners
from tests.analysis.shop import INTRO, REVIEWS, page

FUNCTION = """
from parsel import Selector

def read(html, url):
    for row in Selector(html).css("tr.lamp"):
        yield {"name": row.css("td.name::text").get(), "price": row.css("td:nth-child(2) b::text").get()}
"""
FILES = {
    "nested": "rows: {selector: tr.lamp, fields: {name: 'td.name::text', price: 'td:nth-child(2) b::text'}}",
    "flat": "name: 'tr.lamp td.name::text'\n  price: 'tr.lamp td:nth-child(2) b::text'",
}
WORDS = ["amber", "brass", "copper", "driftwood", "ebony", "fern", "glass", "hazel", "iron", "jade"]


def lamps(day, rows=20, priced=None, price="{}.50", columns=("Price", "Stock")):
    """Only the first `priced` rows have a price. The others lack its element."""

    def row(number):
        cells = {"Price": price.format(20 + (number * 7 + day) % 60), "Stock": f"{21 + (number * 11 + day) % 60}.50"}
        cells = [f"<b>{cells[name]}</b>" if priced is None or number < priced else "" for name in columns]
        name = f"Lamp of {WORDS[number % 10]} and {WORDS[number // 10]}"
        return f'<tr class="lamp"><td class="name">{name}</td><td>{cells[0]}</td><td>{cells[1]}</td></tr>'

    head = f"<tr><th>Name</th><th>{columns[0]}</th><th>{columns[1]}</th></tr>"
    return page(f'{INTRO}<table class="lamps">{head}{"".join(map(row, range(rows)))}</table>{REVIEWS}')


def blanked(body, rows):
    return re.sub(r"([a-z]</td><td><b>)[^<]*", r"\1", body, count=rows)


# After six ordinary days: the rows of those days, the pages of the next, and the days on which it is broken.
HISTORIES = {
    "a few of 40 prices go": (40, [lamps(6 + day, 40, n) for day, n in enumerate((38, 39, 38, 39, 37, 38, 36))], []),
    "20 rows fall to 9": (20, [lamps(6, 9)], []),
    "20 rows fall to 7": (20, [lamps(6, 7), lamps(7)], [0]),
    "half the rows go unread": (20, [lamps(6).replace('"lamp"', '"sale"', 11)], [0]),
    "most prices go": (20, [lamps(6, priced=8), lamps(7)], [0]),
    "some cells are blank": (20, [blanked(lamps(6), 6)], []),
    "every cell is blank": (20, [blanked(lamps(6), 20)], [0]),
    "a full list is empty": (20, [lamps(6, 0), lamps(7)], [0]),
    "a list dwindles to nothing": (6, [lamps(6 + day, rows) for day, rows in enumerate((4, 3, 2, 0, 0, 5))], []),
    "a placeholder": (20, [lamps(6, price="0.00")], [0]),
    "another unit": (20, [lamps(6, price="{}50")], [0]),
    "prices rise": (20, [lamps(30, price="{}.95")], []),
    "the columns swap": (20, [lamps(6, columns=("Stock", "Price"))], [0]),
    "the names are the prices": (20, [re.sub(r"(Lamp of [a-z ]+)(</td><td><b>)([^<]*)", r"\3\2\3", lamps(6))], [0]),
    "another column takes its place": (20, [lamps(6, price="0.{}").replace(">Price<", ">Fee<")], [0]),
    "a heading is reworded": (20, [lamps(6).replace(">Price<", ">Our price<")], []),
}


@pytest.fixture
def wrappers(cli, watched, tmp_path):
    def add(rows):
        cli("add", watched.site.url("/a"), "--name=a")
        watched.day(a=lamps(0, rows))
        for name, fields in FILES.items():
            (file := tmp_path / f"{name}.yaml").write_text(f"pages: [a]\nfields:\n  {fields}\n")
            cli("wrapper", "add", file)
        (source := tmp_path / "source").mkdir()
        (source / "reader.py").write_text(FUNCTION)
        code = "--call=reader:read", "--source", source, "--python", sys.executable
        cli("wrapper", "add", tmp_path / "function.yaml", *code, "--page=a")

    yield add
    close_runners()


def teas(day, *, swapped=False, doubled=False):
    def row(number):
        origin, maker = f"{WORDS[number]} hills", f"{WORDS[number - 3]} works"
        origin, maker = (maker, origin) if swapped else (origin, maker)
        prices = f"<b>{30 + number}.{day}5</b>" * doubled + f"<b>{20 + number}.{day}0</b>"
        return f"<li><i>{origin}</i><u>{maker}</u>{prices}</li>"

    return page(f"{INTRO}<ul>{''.join(map(row, range(10)))}</ul>")


@pytest.mark.parametrize(
    ("change", "broken"), [({}, []), ({"swapped": True}, ["a maker", "a origin"]), ({"doubled": True}, ["a price"])]
)
def test_fields_that_are_not_nested_are_held_against_each_other(watched, change, broken):
    watched.start(
        "origin: li i::text\n  maker: li u::text\n  price: li b::text\n  cost: li b:last-child::text", a=teas(0)
    )
    assert [watched.day(a=teas(day)) for day in (1, 2)] == [[], []]
    assert watched.day(a=teas(3, **change)) == broken


@pytest.mark.parametrize("history", HISTORIES)
def test_each_kind_gets_the_same_incidents(watched, wrappers, monkeypatch, history):
    monkeypatch.setattr("monitor.pipeline.manual_checks.search_for_patches", lambda *_: None)
    rows, later, broken_days = HISTORIES[history]
    wrappers(rows)
    told = []
    for body in [*(lamps(day, rows) for day in range(1, 6)), *later]:
        watched.day(a=body)
        told.append(sorted(incident["subject"] for incident in watched.incidents()))
    assert told == [["flat", "function", "nested"] if day in broken_days else [] for day in range(-5, len(later))]


PRODUCT = {"name": "h1::text", "maker": "i::text", "price": "b::text"}


@pytest.mark.parametrize(("price", "broken"), [("$24.90", []), ("€19.90", ["file", "function"])])
def test_each_kind_judges_one_record_alike(cli, watched, tmp_path, monkeypatch, price, broken):
    def product(price):
        return page(f"<h1>Desk lamp</h1><i>Hazel works</i><b>{price}</b>{INTRO}")

    monkeypatch.setattr("monitor.pipeline.manual_checks.search_for_patches", lambda *_: None)
    cli("add", watched.site.url("/a"), "--name=a")
    watched.day(a=product("$19.90"))
    (file := tmp_path / "file.yaml").write_text(f"pages: [a]\nfields: {PRODUCT}\n")
    cli("wrapper", "add", file)
    (source := tmp_path / "source").mkdir()
    read = f"{{name: Selector(html).css(query).get() for name, query in {PRODUCT}.items()}}"
    (source / "reader.py").write_text(f"from parsel import Selector\ndef read(html, url):\n    return {read}\n")
    code = "--call=reader:read", "--source", source, "--python", sys.executable
    cli("wrapper", "add", tmp_path / "function.yaml", *code, "--page=a")
    for day in ("$19.90", "$19.90", "$19.90", price):
        watched.day(a=product(day))
    close_runners()
    assert sorted(incident["subject"] for incident in watched.incidents()) == broken
