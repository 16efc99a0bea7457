import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.base.page_input import PageInput
from analysis.extraction.document import Document, absolute_paths
from analysis.extraction.engines import ENGINES
from analysis.extraction.selector import Selector
from analysis.repair.writing.selector_generator import write_selectors
from analysis.selector_files.field_repair import repair_selectors
from tests.analysis.shop import INTRO, REVIEWS, page, products, renamed
from tests.strategies import budget, tag_soup

PRICE = '<span class="price">$19.99</span>'
FACTS = "<table><tr><th>Weight<td>2 kg<tr><th>Colour<td>Brass<tr><th>Height<td>40 cm</table>"


def product(price=PRICE, facts=FACTS, name='<h1 class="name">Desk lamp</h1>'):
    buy = f'<div class="buy"><b>Price:</b> {price}<p class="shipping">Shipping <i>$4.50</i></p></div>'
    return page(
        f'<article class="item">{name}{buy}{facts}<a class="manual" href="/m.pdf">Manual</a></article>{REVIEWS}'
    )


def repair(old, new, selector, engine="parsel"):
    return repair_selectors(PageInput(old.encode()), PageInput(new.encode()), [selector], engine)[0]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("selector", "new", "expected", "value"),
    [
        ("span.price::text", product('<data itemprop="price">$24.50</data>'), "data[itemprop=price]::text", "$24.50"),
        (
            "span.price::text",
            product('<span class="price"><em class="sum">$24.50</em></span>'),
            "em.sum::text",
            "$24.50",
        ),
        ("//span[@class='price']/text()", product('<u id="cost">$9</u>'), "//u[@id='cost']/text()", "$9"),
        (".price", product('<span class="Buy_sum__3xK9a css-1x2y3z">$21.00</span>'), "span[class*=Buy_sum]", "$21.00"),
        (
            "h1.name",
            product(name='<div class="top"><h2 class="heading">Desk lamp</h2></div>'),
            "h2.heading",
            "Desk lamp",
        ),
        ("a.manual::attr(href)", product().replace('"manual"', '"guide"'), "a.guide::attr(href)", "/m.pdf"),
        (
            "//table//tr[2]/td/text()",
            product(facts=FACTS.replace("<table>", "<table><tr><th>Brand<td>Lux")),
            "//th[normalize-space()='Colour']/following-sibling::td[1]/text()",
            "Brass",
        ),
    ],
)
def test_a_field_is_found_again(engine, selector, new, expected, value):
    answer = repair(product(), new, selector, engine)
    assert (answer["status"], answer["repair"], answer["new_values"]) == ("repaired", expected, [value])


def test_a_selector_that_finds_another_element_is_not_ok():
    new = product('<span class="amount">$19.99</span>').replace("<i>$4.50</i>", '<span class="price">$4.50</span>')
    answer = repair(product(), new, "span.price::text")
    assert (answer["status"], answer["new_values"]) == ("repaired", ["$19.99"])


def test_other_text_in_the_same_place_is_ok():
    new = product(PRICE.replace("19.99", "250"), name='<h1 class="name">Garden torch</h1>')
    assert [repair(product(), new, selector)["status"] for selector in ("h1.name", ".price", "//tr[2]/td")] == [
        "ok"
    ] * 3


@pytest.mark.parametrize("selector", ["span.price", "a.manual", "//table//tr[2]/td"])
def test_what_was_deleted_is_not_replaced_by_its_neighbour(selector):
    new = product("", FACTS.replace("<tr><th>Colour<td>Brass", "")).replace(
        '<a class="manual" href="/m.pdf">Manual</a>', ""
    )
    answer = repair(product(), new, selector)
    assert (answer["status"], answer["matches"], answer["repair"]) == ("gone", [], None)


def test_a_list_is_repaired_whole_though_its_values_and_length_change():
    new = page(INTRO + renamed(products(13, price=70), lambda name: f"{name[:3]}-x") + REVIEWS)
    answer = repair(page(), new, "li.product span.price::text")
    assert (answer["repair"], len(answer["matches"])) == ("span.pri-x::text", 13)


def test_a_column_is_followed_when_another_is_put_before_it():
    def table(extra):
        return page(
            "<table>" + "".join(f"<tr><td>Lamp {'abcdefgh'[n] * 4}{extra}<td>${n}.50" for n in range(8)) + "</table>"
        )

    answer = repair(table(""), table("<td>in stock"), "tr td:nth-child(2)::text")
    assert (answer["status"], answer["new_values"], len(answer["matches"])) == (
        "repaired",
        ["$0.50", "$1.50", "$2.50"],
        8,
    )


def test_the_engines_see_their_own_trees():
    found = {engine: repair(product(), product(), "table > tbody > tr", engine)["status"] for engine in ENGINES}
    assert found == {"parsel": "unsure", "html5": "ok"}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("language", ["css", "xpath"])
@budget(0.4)
@given(html=tag_soup(), data=st.data())
def test_any_element_gets_a_selector_and_a_path_that_find_just_it(engine, language, html, data):
    document = Document((html + "<fb:like class='a:b \"c'>x</fb:like>").encode(), engine)
    elements = [element for element in document.model.elements[2:] if element.tag != "g"]
    element = elements[data.draw(st.integers(0, len(elements) - 1), label="element")]
    written = next(write_selectors(document, [element], Selector(language, "")))
    for text in (str(written), absolute_paths([element])[0]):
        assert document.elements(Selector.read(text)) == [element], text


def test_the_command(cli, tmp_path):
    old, new = tmp_path / "old.html", tmp_path / "new.html"
    old.write_text(product())
    new.write_text(product("<b itemprop=price>$5</b>"))
    answers = cli.json("repair", old, new, "--selector=h1", "--selector=span.price", status=1)
    assert [(answer["status"], answer["matches"]) for answer in answers] == [
        ("ok", ["/html[1]/body[1]/main[1]/article[1]/h1[1]"]),
        ("repaired", ["/html[1]/body[1]/main[1]/article[1]/div[1]/b[2]"]),
    ]
    assert "ok" in cli("repair", old, new, "--selector=h1").stdout
    for engine in ENGINES:
        assert "not valid CSS" in cli("repair", old, new, "--selector=p[", "--engine", engine, status=2).stderr
    assert not (tmp_path / "home").exists()


def rates(columns, day=0, heading="<th>{}"):
    cells = {"Name": "Lamp", "Low": "{}.10", "High": "{}.90", "Code": "X{}"}
    rows = ("<tr>" + "".join("<td>" + cells[name].format(day + n) for name in columns.split()) for n in range(6))
    return page("<table><tr>" + "".join(map(heading.format, columns.split())) + "".join(rows) + "</table>")


@pytest.mark.parametrize(
    ("columns", "status", "values"),
    [
        ("Name Low High", "ok", ["7.10"]),
        ("Name High Low", "repaired", ["7.10"]),
        ("Name Code Low High", "repaired", ["7.10"]),
        ("Name High", "gone", []),
    ],
)
def test_a_column_is_known_by_its_heading(columns, status, values):
    answer = repair(rates("Name Low High"), rates(columns, day=7), "td:nth-child(2)::text")
    assert (answer["status"], answer["new_values"][:1], len(answer["matches"])) == (status, values, 6 * len(values))


def test_a_heading_may_be_a_cell_in_bold():
    old, new = rates("Name Low High", 0, "<td><b>{}</b>"), rates("Name High Low", 7, "<td><b>{}</b>")
    answer = repair(old, new, "td:nth-child(2)::text")
    assert (answer["status"], answer["new_values"][:1]) == ("repaired", ["7.10"])


@pytest.mark.parametrize(
    ("old", "new", "selector"),
    [
        (
            product(),
            product(facts=FACTS.replace("<tr><th>Weight<td>2 kg", "")),
            "//th[.='Weight']/following-sibling::td",
        ),
        (product(PRICE + '<span class="tax">$2.00</span>'), product('<span class="tax">$2.00</span>'), ".price"),
        (product(), product('<span class="none">Sold out</span>'), ".price"),
        (product(), product('<del class="before">$19.99</del>'), ".price"),
    ],
    ids=["another label", "its old neighbour", "words for a price", "struck out"],
)
def test_what_is_plainly_something_else_is_not_offered(old, new, selector):
    assert repair(old, new, selector)["matches"] == []


def test_the_top_of_a_list_is_whatever_leads_it():
    new = page().replace('<ul class="products">', products(1).replace("number 0", "of the day").removesuffix("</ul>"))
    assert repair(page(), new, "li:first-child a.title::text")["status"] == "ok"


def test_the_punctuation_that_a_wrapped_value_leaves_behind_is_not_the_value():
    def table(code):
        rows = (f"<tr><td>Lamp {'abcdef'[n] * 4}<td>{code.format(4100 + n)}<br>[<a>PDF</a>]" for n in range(6))
        return page(f"<table>{''.join(rows)}</table>")

    answer = repair(table("B{}"), table("<span class='code'>B{}</span>"), "//tr/td[2]/text()[1]")
    assert (answer["status"], answer["new_values"][:1]) == ("repaired", ["B4100"])


def test_a_first_item_with_a_look_of_its_own_stays_in_its_list():
    def story(first, others):
        texts = [f"On day {n} the lamp makers of the valley met again, and spoke of brass and glass." for n in range(5)]
        lines = "".join(f"<p class='{others if n else first}'>{text}</p>" for n, text in enumerate(texts))
        appeal = "<p class='appeal'>Please support our work, so that all can go on reading it without any charge.</p>"
        return page(f"<div>{lines}{appeal}</div>")

    answer = repair(story("text", "text"), story("initial para wide", "body para wide"), "p.text")
    assert len(answer["matches"]) == 5


def test_a_bare_tag_is_not_ok_with_the_one_element_that_is_left_of_it():
    def days(tag, title):
        return page(title + "".join(f"<{tag}>July {n}, 2025</{tag}><p>Lamp {n} was sold.</p>" for n in range(1, 13)))

    assert repair(days("h4", ""), days("h5", "<h4>Recent sales</h4>"), "//h4")["status"] != "ok"
