import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.base.format_names import sniff_format
from analysis.base.outages import Cause
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.detection.comparison import compare
from analysis.extraction.document import Document
from analysis.extraction.selector import Selector
from analysis.formats.registry import FORMATS, parse_page
from analysis.text.page_text import read_text
from tests.analysis import shop
from tests.analysis.feeds import api, feed, renamed_key, teas, without
from tests.analysis.judged_histories import replay
from tests.strategies import budget


def verdicts(*bodies, **options):
    return [one.verdict for one in replay(options, *bodies)]


def last(*bodies, **options):
    return list(replay(options, *bodies))[-1]


# The page, other values, more records, a new template, and an error in its own format.
SAMPLES = {
    "html": (
        shop.page(),
        shop.page().replace("Brass", "Steel"),
        shop.page(shop.INTRO + shop.products(12) + shop.REVIEWS),
        shop.REDESIGNED,
        shop.bare("<h1>Service unavailable</h1>"),
    ),
    "json": (api(), api(teas(range(3, 9))), api(teas(range(9))), api(key="results"), '{"error": "Try later"}'),
    "xml": (feed(), feed(range(3, 9)), feed(range(9)), feed(price=""), "<error><message>Try later</message></error>"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_keeps_the_contract(name):
    page, other_values, longer, changed, error = SAMPLES[name]
    page_input = PageInput(page.encode(), content_type="text/plain")
    parsed = parse_page(page_input, AnalysisOptions())
    assert sniff_format(page_input.body, page_input.content_type) == name
    assert len(parsed.tree) == parsed.tree.root.size > 10 and parsed.tree.content_nodes > 10
    assert FORMATS[name].distance(*[FORMATS[name].start(page_input, parsed).template] * 2) == 0
    assert ("Desk lamp" if name == "html" else "Assam tea").lower() in read_text(
        page_input, AnalysisOptions()
    ).body.lower()
    days = error, page, page, other_values, longer, error, page[:-90], "", changed
    assert " ".join(verdicts(*days)) == "outage first unchanged content minor outage outage outage major"
    assert last(page, page[:-90]).cause is Cause.CUT_OFF
    assert last(page * 1, max_nodes=10).cause is Cause.OVER_LIMIT
    for other in SAMPLES.keys() - {name}:
        assert last(page, SAMPLES[other][0]).reason == f"the body is not {name.upper()} but {other.upper()}"


def wrapped(items):
    return [item | {"price": {"amount": item["price"]}} for item in items]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (
            api(renamed_key(teas(), "price", "cost")),
            "`items[].price` is gone from all 6 records; `items[].cost` is new and holds the same kind of value",
        ),
        (api(without(teas(), "stock")), "`items[].stock` is gone from all 6 records"),
        (api(teas(price="4.50")), "`items[].price` holds a string, and held a number"),
        (api(wrapped(teas())), "`items[].price` holds an object, and held a number"),
        (json.dumps({"page": 1, "data": {"items": teas()}}), "`items` has moved to `data.items`"),
        (json.dumps(teas()), "the whole answer holds an array, and held an object"),
        (api(teas([1]), key="teas"), "`items` is gone; `teas` is new and holds the same kind of value"),
    ],
)
@pytest.mark.parametrize("between", [(), (api([]),)], ids=["at once", "after an empty list"])
def test_a_break_is_told_in_the_formats_own_words(body, reason, between):
    found = last(api(), *between, body)
    if between and reason.startswith("`items[]"):  # There are no values left to tell a successor by.
        reason = reason.partition(";")[0]
    assert (found.verdict, found.reason) == ("major", reason)


def by_key(*keys):
    return json.dumps({"teas": dict(zip(keys, teas(), strict=False))})


QUIET = {
    "lists": [api(teas(range(size))) for size in (6, 40, 1, 0, 6)],
    "an empty list at first": [api([]), api()],
    "a key is added": [api(), api(teas(origin="India"))],
    "an optional key": [api([*teas([1], sale=True), *teas([2, 3])]), api(), api(teas([1], sale=True)), api()],
    "an optional key in the only record": [api(), api(teas([1], sale=True)), api(teas([1, 2], sale=True)), api()],
    "null and back": [api(), api(teas(price=None)), api()],
    "an object turns null": [api(wrapped(teas())), api(teas(price=None)), api(wrapped(teas()))],
    "a cursor": [api(next="b"), api(), api(next="c")],
    "ids as keys": [by_key("101", "102"), by_key("103"), by_key(), by_key("104", "105")],
    "dates as keys": [by_key("2025-03-01"), by_key("2025-03-02")],
    "names as keys": [by_key("anna", "ben", "carl"), by_key("dora"), by_key("emil", "fay")],
    "codes as keys": ['{"rates": {"USD": 1, "EUR": 2, "GBP": 3, "JPY": 4}}', '{"rates": {"USD": 1, "CHF": 2}}'],
    "a notice beside an empty list": [api(), api([], message="No teas today")],
    "lines": ["\n".join(map(json.dumps, teas(range(size)))) for size in (3, 1, 4)],
    "a feed runs empty": [feed(), feed([1]), feed([]), feed()],
    "a feed of one runs empty": [feed([1]), feed([]), feed()],
}


@pytest.mark.parametrize("days", QUIET.values(), ids=QUIET)
def test_ordinary_days_are_quiet(days):
    first, *rest = verdicts(*days)
    assert first == "first" and set(rest) <= {"content", "minor"}


@pytest.mark.parametrize(
    "days",
    [
        (by_key("101", "102"), by_key("103", "104").replace("price", "cost")),
        ('{"name": "Assam", "price": 4.5, "stock": 3}', '{"name": "Assam", "stock": 3}'),
        ('{"name": "Assam", "price": 4.5}', '{"title": "Assam", "cost": 4.5}'),
        ('{"name": "Assam", "price": 4.5}', '{"data": {"name": "Assam", "price": 4.5}}'),
        (api([*teas(range(20)), {"id": 7}]), api(teas(range(20))), api(without(teas(range(20)), "price"))),
        (feed(), feed(item="item")),
        (feed(), feed().replace(" id=", " key=")),
        (feed(), feed([]), feed(price="<g:cost>{}</g:cost>")),
    ],
)
def test_other_breaks(days):
    assert verdicts(*days)[-1] == "major"


@pytest.mark.parametrize(
    "error",
    [
        '"Bitte später versuchen"',
        '{"nachricht": "Bitte später versuchen"}',
        '{"page": 1, "items": null, "errors": [{"message": "Too many requests"}]}',
        '{"page": 1, "items": [], "success": false}',
        "{}",
        '{"items": [1,, 2]}',
    ],
)
def test_an_error_in_place_of_the_records(error):
    assert verdicts(api(), error, api()) == ["first", "outage", "unchanged"]


@pytest.mark.parametrize(
    ("page", "changed", "options", "verdict"),
    [
        (api(), api(without(teas(), "stock")), {"ignore": ("items[].stock",)}, "content"),
        (api(), api([*teas(), {"id": 99}]), {"ignore": ("items[?id == `99`]",)}, "content"),
        (api(about={"a": 1}), api(about=[]), {"region": "items"}, "content"),
        (api(), api(key="teas"), {"region": "items"}, "major"),
        (api(), '{"error": "Try later"}', {"region": "items"}, "outage"),
        (feed(), feed(price=""), {"ignore": ("//g:price",)}, "content"),
        (feed(), feed().replace("<title>Teas</title>", ""), {"region": "//entry"}, "content"),
        (feed(), feed([]), {"region": "entry"}, "minor"),
    ],
)
def test_a_region_and_ignored_parts(page, changed, options, verdict):
    assert verdicts(page, changed, **options) == ["first", verdict]


def test_the_user_can_choose_the_format():
    table = "<table><row><price>4</price></row></table>"
    assert verdicts(table, table.replace("price", "cost"), format="xml") == ["first", "major"]
    assert verdicts(shop.page(), api(), format="json") == ["outage", "first"]


def test_other_bodies_are_told_what_is_supported():
    pdf = PageInput(b"%PDF-1.7\n<< >>", content_type="application/pdf")
    assert last(pdf).reason == "the body is application/pdf, and only HTML, JSON and XML can be watched"


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("[" * 100_000, Cause.OVER_LIMIT),
        ("[" * 450 + "]" * 450, Cause.OVER_LIMIT),
        ("<?xml version='1.0'?>" + "<a>" * 5_000 + "</a>" * 5_000, Cause.OVER_LIMIT),
        ('{"a": ' + "9" * 1_000_000 + ', "b": 1e999999, "c": NaN}', None),
        ('{"a": 1, "a": {"b": "\\ud800"}, "\\udfff": 1}', None),
        ("\ufeff" + api(), None),
        (PageInput(api().encode("utf-16")), None),
        (PageInput(feed().replace('"1.0"', '"1.0" encoding="UTF-16"').encode("utf-16")), None),
        ("<rss><item>Tea &nbsp; & cake \x01</item></rss>", None),
        (PageInput(b"<br/><b>Warning</b>: no zone" + feed().encode(), content_type="text/xml"), Cause.MALFORMED),
        (feed().replace("Assam", "<br>")[:-90], Cause.CUT_OFF),
        (f'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><a>&e12;</a>', Cause.OVER_LIMIT),
    ],
    ids=lambda value: value.name if isinstance(value, Cause) else "",
)
def test_bad_input_gets_a_result_or_a_refusal(body, cause):
    assert last(body).cause is cause


def test_no_entity_or_dtd_is_read(site, tmp_path):
    (secret := tmp_path / "secret").write_text("hunter2")
    entities = f'<!ENTITY file SYSTEM "{secret.as_uri()}"><!ENTITY web SYSTEM "{site.url()}">'
    body = f'<?xml version="1.0"?><!DOCTYPE a SYSTEM "{site.url()}" [{entities}]><a>tea &file; &web;</a>'
    assert read_text(PageInput(body.encode()), AnalysisOptions()).body == "tea"
    assert not site.requests


scalars = st.none() | st.booleans() | st.integers() | st.text(max_size=3)
keys = st.sampled_from(["a", "b", "c", "17", "a b", "*", "[]", "object", ""])
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=4))
documents = st.lists(values, max_size=3) | st.dictionaries(keys, values, min_size=1)


def structure_nodes(value):
    if isinstance(value, dict):
        return 1 + sum(1 + structure_nodes(inner) for inner in value.values())
    return 1 + sum(map(structure_nodes, value)) if isinstance(value, list) else 0


@budget(2)
@given(one=documents, other=documents)
def test_any_json_has_its_tree_and_the_order_of_keys_means_nothing(one, other):
    accepted = PageInput(json.dumps(one).encode(), content_type="application/json", accepted=True)
    shuffled = replace(accepted, body=json.dumps(one, sort_keys=True, indent=1).encode() + b" ", accepted=False)
    first, same, _ = replay({}, accepted, shuffled, json.dumps(other))
    assert first.measures["structure_nodes"] == structure_nodes(one)
    assert same.verdict == "content"


@pytest.mark.parametrize(
    "form",
    [
        ")]}',\nX",
        ")]}'\nX",
        "while(1);X",
        "for (;;);X",
        "{}&&X",
        "jQuery12_3(X);\n",
        "/**/ typeof a.b === 'function' && a.b(X)",
    ],
)
def test_json_behind_a_guard_or_in_a_call_is_read(form):
    days = [form.replace("X", body) for body in (api(), api()[:-30], api(without(teas(), "price")))]
    assert verdicts(*days) == ["first", "outage", "major"]


@pytest.mark.parametrize(
    "body",
    [
        "\ufeff\n" + feed(),
        "<!-- cached -->\n" + feed(),
        feed().replace("Ceylon", "Ceylon<br>"),
        feed() + "\n<p>0.2 s</p>",
    ],
    ids=["a mark and a blank line", "a comment first", "a bare br", "something after the root"],
)
def test_a_feed_that_scrapy_reads_is_read_whole(body):
    assert verdicts(body) == ["first"]
    assert "Formosa" in read_text(PageInput(body.encode()), AnalysisOptions()).body


def test_a_selector_reads_a_feed_in_which_a_name_ends_in_a_colon():
    body = feed().replace("<title>Teas", "<odd:/><title>Teas").encode()
    assert len(Document(body, "parsel").matches(Selector.read("entry title::text"))) == 6


def test_the_headers_charset_wins_over_the_declaration():
    body = '<?xml version="1.0" encoding="utf-8"?><rss><title>Café</title></rss>'.encode("latin-1")
    assert read_text(PageInput(body, content_type="text/xml; charset=iso-8859-1"), AnalysisOptions()).body == "Café"


def with_stock_in(number):
    return api([*teas(range(number)), *without(teas(range(number, 8)), "stock")])


def test_a_key_that_every_record_once_had_is_major_when_it_has_faded_to_none():
    assert verdicts(*map(with_stock_in, (8, 5, 2, 0, 0))) == ["first", "minor", "minor", "major", "unchanged"]
    assert last(*map(with_stock_in, (8, 5, 0))).reason == "`items[].stock` is gone from all 8 records"
    assert verdicts(*map(with_stock_in, (7, 5, 2, 0))) == ["first", "minor", "minor", "minor"]


def test_the_values_say_which_key_took_anothers_place():
    items = [item | {"pieces": 1_000 + item["id"]} for item in renamed_key(teas(), "price", "cost")]
    assert "; `items[].cost` is new" in last(api(), api(items)).reason
    assert last(api(), api(without(items, "cost"))).reason == "`items[].price` is gone from all 6 records"


def edits(old, new):
    return {
        edit.description
        for edit in compare(PageInput(old.encode()), PageInput(new.encode()), AnalysisOptions())[0].edits
    }


def test_edits_are_told_by_path():
    delayed = api([*teas([0], delay=5), *teas(range(1, 6))])
    assert edits(delayed, api(renamed_key(teas(range(7)), "price", "fare"))) == {
        "`items[].price` became `items[].fare`",
        "`items[].delay` is gone",
        "`items[]` went from 6 to 7 items",
    }
    assert edits(api(), api([])) == {"`items[]` went from 6 to 0 items"}
    assert edits(feed(), feed(price="<cost>{}</cost>")) == {"`/feed/entry/g:price` became `/feed/entry/cost`"}
