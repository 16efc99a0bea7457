"""Selectors are held against parsel itself."""

import parsel
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.base.errors import InputError
from analysis.extraction.document import Document
from analysis.extraction.engines import ENGINES
from analysis.extraction.selector import Selector

PAGE = b"""<h1> Desk  lamp </h1><p class="facts"><b>Price:</b> 12.00<br><b>Weight:</b> 3 kg</p>
<div class="when">March 4 <span>10:30</span><!-- local --></div><a href=" /m.pdf " title="a, b">Manual</a>
<p class="sum"><b>12</b>.50</p><table><tbody><tr><td>a</td><td>b</td><td></td></tr></tbody></table>"""

TAGS = st.sampled_from(["div", "span", "section", "em"])
WORDS = st.sampled_from(["", " ", "lamp", " 12 kg ", "a\nb", "é", "<!--c-->", "<br>"])
ATTRIBUTES = st.sampled_from(["", " class=a", ' class="a b"', " id=x", ' title="t,|/" class=b', ' title=""'])
MARKUP = st.recursive(
    WORDS,
    lambda inner: st.builds("<{0}{1}>{2}</{0}>".format, TAGS, ATTRIBUTES, st.lists(inner, max_size=4).map("".join)),
    max_leaves=25,
)
PAGES = st.lists(MARKUP, min_size=2, max_size=4).map(lambda parts: f"<html><head></head><body><div>{''.join(parts)}")


def one_of(*texts):
    return st.sampled_from(texts)


def joined(*parts):
    return st.tuples(*parts).map("".join)


CSS_STEP = joined(TAGS | one_of("*"), one_of("", "", "", ".a", "#x", "[title='t,|/']", ":first-child", ":not(.b)"))
CSS_BRANCH = joined(
    one_of("") | joined(CSS_STEP, one_of(" ", " > ", "+", " ~ ")),
    CSS_STEP,
    one_of("", "::text", " ::text", " *::text", " > ::text", "::attr(title)", " ::attr(class)", " *::attr('id')"),
)
XPATH_STEP = joined(TAGS | one_of("*"), one_of("", "", "", "[1]", "[@class]", "[has-class('a')]", "[@title!='/@x']"))
XPATH_BRANCH = joined(
    one_of("//", ".//"),
    one_of("") | joined(XPATH_STEP, one_of("/", "//", "/following-sibling::", "/@class/../")),
    XPATH_STEP,
    one_of("", "/text()", "//text()", "/text()[2]", "//text()[last()]", "/text()[normalize-space()]", "/node()")
    | one_of("/@title", "//@class", "/@*", "/@class[.='a']", "/following::text()[1]", "/comment()", "/text()/.."),
)
FRAMES = one_of("{}", "{}", "({})[1]", "({})[last()]") | one_of(
    "normalize-space({})", "count({})", "boolean({})", "substring-after({}, ' ')", "concat('a,', string({}))"
)
SELECTORS = st.lists(CSS_BRANCH, min_size=1, max_size=2).map(lambda parts: ("css", ", ".join(parts))) | st.builds(
    lambda frame, parts: ("xpath", frame.format("|".join(parts))),
    FRAMES,
    st.lists(XPATH_BRANCH, min_size=1, max_size=2),
)


def values(text, engine="parsel"):
    return [match.value for match in Document(PAGE, engine).matches(Selector.read(text))]


def letters(texts):
    return sorted("".join("".join(texts).split()))


@pytest.mark.parametrize("engine", ENGINES)
@given(html=PAGES, selectors=st.lists(SELECTORS, min_size=5, max_size=5))
def test_a_selector_reads_what_parsel_reads(engine, html, selectors):
    page, document = parsel.Selector(html), Document(html.encode(), engine)
    for language, query in selectors:
        results = getattr(page, language)(query)
        is_element = [isinstance(getattr(result.root, "tag", None), str) for result in results]
        wanted = [(one.xpath("string()") if own else one).get() for one, own in zip(results, is_element, strict=True)]
        found = document.matches(Selector.read(f"{language}:{query}"))
        assert (bool(found), letters(match.value for match in found)) == (bool(wanted), letters(wanted)), query
        assert {match.native for match in found} <= set(document.engine.root.iter("*")), query


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("selector", "expected", "tags"),
    [
        ("h1", ["Desk lamp"], "h1"),
        (".when *::text", ["March 4 10:30"], "div"),
        (".sum ::text", ["12.50"], "p"),
        ("tr *::text", ["a b"], "tr"),
        ("td::text", ["a", "b"], "td td"),
        ("h1::text, a::attr(href)", ["Desk lamp", "/m.pdf"], "h1 a"),
        ("//p[@class='facts']/text()", ["12.00 3 kg"], "p"),
        ("//p[@class='facts']/text()[2]", ["3 kg"], "p"),
        ("//p[@class='facts']/text()[3]", [], ""),
        ("//b[.='Weight:']/following::text()[1]", ["3 kg"], "b"),
        ("(//td/text())[2]", ["b"], "td"),
        ("xpath:substring-after(//p[@class='facts'], 'Weight:')", ["3 kg"], "p"),
        ("xpath:count(//td)", ["3.0"], "td"),
        ("//@href", ["/m.pdf"], "a"),
        ("//a/@href[contains(., 'pdf')]", ["/m.pdf"], "a"),
        ("//*[re:test(@href, '\\.pdf')]", ["Manual"], "a"),
        ("b:contains('Weight')", ["Weight:"], "b"),
    ],
)
def test_values_and_their_elements(engine, selector, expected, tags):
    found = Document(PAGE, engine).matches(Selector.read(selector))
    assert ([match.value for match in found], [match.native.tag for match in found]) == (expected, tags.split())


def test_html5_also_takes_the_css_that_only_browsers_know():
    assert values("body > :nth-child(2 of p)", "html5") == ["12.50"]
    with pytest.raises(InputError, match="not valid CSS"):
        values("body > :nth-child(2 of p)")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("selector", ["a/@href", "normalize-space(//h1)", "td[2]/text()"])
def test_xpath_that_was_taken_for_css_is_pointed_out(engine, selector):
    with pytest.raises(InputError, match="looks like XPath") as refusal:
        values(selector, engine)
    assert str(refusal.value).endswith(f"xpath:{selector}")


@pytest.mark.parametrize(
    ("selector", "finder", "expected"),
    [
        ("h1 *::text", "h2, h3", "h2 *::text, h3 *::text"),
        ("//a/@href[contains(., '/')]", "//b", "//b/@href[contains(., '/')]"),
        ("(//a/text())[1]", "//b", "(//b/text())[1]"),
        ("(//a)[1]", "//b", "//b"),
        ("xpath:concat('a', normalize-space(//a), 'b')", "//b", "xpath:concat('a', normalize-space(//b), 'b')"),
    ],
)
def test_another_finder_keeps_the_rest(selector, finder, expected):
    assert str(Selector.read(selector).finding(finder)) == expected


def test_html5_takes_names_and_characters_that_lxml_refuses():
    document = Document(b'<p {a}=1 b&="\x01">x\x0cy<a&b>z</a&b><!-- -- -->', "html5")
    assert [match.value for match in document.matches(Selector.read("p"))] == ["x yz"]
