import re
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.base.codec import from_msgpack, to_msgpack
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.detection.assessment import assess
from analysis.detection.page_state import PageState
from tests.analysis.shop import FOOTER, HEADER, INTRO, REDESIGNED, REVIEWS, bare, page, products, renamed
from tests.strategies import budget, long_lists, tag_soup

LAMPS = ["desk", "floor", "wall", "table", "garden", "reading"]
MAIN = INTRO + products() + REVIEWS
COOKIES = (
    '<div class="cookie-notice"><p>' + "We use cookies to measure our audience. " * 30 + "</p><button>OK</button></div>"
)


def replay(*bodies, analysis_options=None):
    samples, page_state, found = {None: None}, PageState(), []
    for number, body in enumerate(bodies, start=1):
        samples[number] = PageInput(body.encode(), number)
        assessment, page_state = assess(
            samples[number],
            samples[page_state.previous_id],
            samples[page_state.first_id],
            page_state,
            analysis_options or AnalysisOptions(),
        )
        page_state = from_msgpack(PageState, to_msgpack(replace(page_state, packed_trees={})))
        found.append(assessment)
    return found, page_state


def verdicts(*bodies, **analysis_options):
    return [
        assessment.verdict for assessment in replay(*bodies, analysis_options=AnalysisOptions(**analysis_options))[0]
    ]


def hashed(salt):
    return renamed(page(), lambda name: f"css-{salt}{len(name)}x{ord(name[0])}")


ON_THE_SECOND_DAY = {
    "content": {"prices change": page(INTRO + products(price=20) + REVIEWS)},
    "minor": {
        "a list grows": page(INTRO + products(300) + REVIEWS),
        "a list shrinks": page(INTRO + products(1) + REVIEWS),
        "a level near the root": page().replace("<body>", '<body><div id="app"><div class="layout">'),
        "a level in the content": page(f'<div class="columns">{MAIN}</div>'),
        "a banner": page('<div class="sale"><p>Half price this week</p></div>' + MAIN),
        "a large overlay": page(footer=FOOTER + COOKIES),
        "another header and footer": page(
            header='<div id="masthead"><ul>' + "<li>Link" * 60 + "</ul></div>", footer=""
        ),
        "a new section": page(
            MAIN + '<div class="faq">' + "<details>How do I return a lamp?</details>" * 20 + "</div>"
        ),
        "a field more": page().replace('<p class="blurb">', '<span class="stock">In stock</span><p class="blurb">'),
    },
    "major": {
        "a new template": REDESIGNED,
        "names replaced on the same tree": page(renamed(MAIN, lambda name: name[::-1] + "-box")),
        "sections removed": page(INTRO + "<p>More soon.</p>" + REVIEWS),
        "sections moved about": page(REVIEWS + products() + INTRO),
    },
    "outage": {
        "cut off": page()[:1500],
        "cut off, with another title": page(title="Lamps today")[: page().index("sturdy")],
        "an error in the page's containers": page(
            '<section class="intro"><h1>Service unavailable</h1><p class="lead">Sorry.</section>'
        ),
        "cut off after a tag": page()[: page().index("</ul>")],
        "maintenance": bare("<h1>Wartungsarbeiten</h1><p>Wir sind bald wieder da.</p>", "Wartung"),
        "an error in the layout": page("<h1>ページが見つかりません</h1><p>URLをご確認ください。</p>"),
        "a challenge": bare('<div id="challenge"><p>Un instant…</p></div><script src="/cf-chl.js"></script>'),
        "a login wall": page(
            '<form class="signin"><input name="u"><input type="password"><button>Entrar</button></form>'
        ),
        "a consent wall": bare(
            "<form><p>" + "Wir verwenden Cookies, um Inhalte anzupassen. " * 30 + "</p><button>OK</button></form>"
        ),
        "an app shell": bare('<div id="root"></div><script src="/app.js"></script>', "Lamps"),
        "placeholders": re.sub(r">[^<]+<", "><", page()),
    },
}


@pytest.mark.parametrize(
    ("verdict", "body"),
    [
        pytest.param(verdict, body, id=name)
        for verdict, cases in ON_THE_SECOND_DAY.items()
        for name, body in cases.items()
    ],
)
def test_on_the_second_day(verdict, body):
    assessment = replay(page(), body)[0][1]
    assert assessment.verdict == verdict, assessment.reason
    assert (assessment.severity >= 50) == (verdict in ("major", "outage"))


def test_generated_names_rotate_quietly_unless_the_tree_is_rebuilt_too():
    rebuilt = renamed(REDESIGNED, lambda name: f"css-9z{len(name)}k{ord(name[0])}")
    assert verdicts(hashed("1a"), hashed("2b"), rebuilt) == ["first", "content", "major"]


def test_a_page_without_names_is_judged_by_its_tags():
    table = bare("<table>" + "<tr><td>Desk lamp<td>12.00" * 20 + "</table>")
    assert verdicts(table, bare("<ul>" + "<li><span>Desk lamp</span> 12.00" * 20 + "</ul>")) == ["first", "major"]


ORDINARY_DAYS = {
    "a notice goes": (
        "minor",
        [page(f'<div class="note"><p>{"Closed on Monday. " * 20}</p></div>{products(4)}'), page(products(4))],
    ),
    "a list is ranked anew": (
        "content",
        [
            page("".join(f'<div class="lamp" id="{name}"><p>A lamp, {name}</p></div>' for name in order))
            for order in (LAMPS, LAMPS[::-1])
        ],
    ),
    "a story about maintenance": (
        "content",
        [
            page(f"<article><h1>{title}</h1><p>{title * 9}</p></article>", title=title)
            for title in ("Bridge opens at last", "Bridge shut for maintenance")
        ],
    ),
}


@pytest.mark.parametrize(("verdict", "days"), ORDINARY_DAYS.values(), ids=ORDINARY_DAYS)
def test_ordinary_days(verdict, days):
    assert verdicts(*days) == ["first", verdict]


def test_an_outage_never_becomes_the_baseline():
    down = ON_THE_SECOND_DAY["outage"]["maintenance"]
    assert verdicts(page(), down, down, page()) == ["first", "outage", "outage", "unchanged"]


@pytest.mark.parametrize(
    "body",
    [bare("<h1>503 Service Unavailable</h1>"), bare(""), ON_THE_SECOND_DAY["outage"]["an app shell"], page()[:905]],
)
def test_a_plain_stand_in_is_not_a_first_capture(body):
    assert verdicts(body, page()) == ["outage", "first"]


@pytest.mark.parametrize("other", ON_THE_SECOND_DAY["major"].values(), ids=ON_THE_SECOND_DAY["major"])
def test_variants_alert_once_and_keep_their_ids(other):
    found, _ = replay(*[page(), other] * 3)
    assert [assessment.verdict for assessment in found] == ["first", "major", *["minor"] * 4]
    assert [assessment.template_id for assessment in found] == [1, 2] * 3


def test_slow_drift_is_noticed_once():
    names = ["intro", "title", "review", "price", "products", "lead", "blurb", "reviews", "product"]
    days = [
        renamed(page(), lambda name, done=names[:day]: f"new-{name}" if name in done else name) for day in range(10)
    ]
    majors = [assessment for assessment in replay(*days, days[-1] + " ")[0] if assessment.verdict == "major"]
    assert len(majors) == 1
    assert "drifted" in majors[0].reason


def test_a_region_that_churns_is_learned():
    def day(word):
        feature = f'<div class="{word}">' + f'<p class="{word}-line">{"Only this week. " * 12}</p>' * 6 + "</div>"
        return page(MAIN + feature * bool(word))

    assert verdicts(day("sale"), day("")) == ["first", "major"]
    found, page_state = replay(*(day(word) for word in ["", "sale", "", "gifts", "", "sale", ""]))
    assert "major" not in [assessment.verdict for assessment in found]
    assert page_state.region_stats.kind == "dynamic"
    assert page_state.region_stats.regions["ul.products"].habit == "stable"


def test_region_ignore_and_sensitivity():
    without_reviews = page(INTRO + products())
    assert verdicts(page(), without_reviews) == ["first", "minor"]
    assert verdicts(page(), without_reviews, sensitivity="high") == ["first", "major"]
    assert verdicts(page(), without_reviews, ignore=(".reviews",)) == ["first", "content"]
    assert verdicts(page(), without_reviews, region="//ul[@class='products']") == ["first", "content"]
    assert verdicts(page(), page(REVIEWS + products() + INTRO, HEADER), region=".products") == ["first", "content"]


def test_a_region_that_vanishes_is_major_unless_the_page_is_down():
    down = ON_THE_SECOND_DAY["outage"]["maintenance"]
    assert verdicts(page(), down, REDESIGNED, REDESIGNED + " ", page(), region=".products") == [
        "first",
        "outage",
        "major",
        "content",
        "minor",
    ]
    assert "matches nothing" in replay(page(), analysis_options=AnalysisOptions(region=".typo"))[0][0].reason


def test_a_redesign_is_told_in_five_lines():
    details = replay(page(), REDESIGNED)[0][1].details
    assert len(details) <= 5
    assert "`li.product`" in " ".join(details)
    assert "`article.card`" in " ".join(details)


@budget(0.3)
@given(long_lists(tag_soup() | st.sampled_from([page(), "<frameset><frame></frameset>", "<html>", "<"]), 12, 1))
def test_any_history_gets_verdicts_and_one_baseline(bodies):
    found, _ = replay(*bodies)
    for assessment in found:
        assert assessment.reason
        assert assessment.severity in (range(50, 101) if assessment.verdict in ("major", "outage") else range(50))
    good = [assessment.verdict for assessment in found if assessment.verdict != "outage"]
    assert [verdict == "first" for verdict in good] == [number == 0 for number in range(len(good))]


def test_the_memory_stops_growing_though_every_day_brings_a_new_template():
    words = ["".join(letters) for letters in product(*["bdlmrt", "aeiou"] * 2)]
    days = [renamed(page(), lambda name, word=word: f"{word}-{name}") for word in words[:200]]
    (_, young), (found, old) = replay(*days[:100]), replay(*days)
    assert "outage" not in [assessment.verdict for assessment in found]
    assert len(to_msgpack(old)) < 1.1 * len(to_msgpack(young))


def test_a_main_element_left_with_only_furniture_is_an_outage():
    side = "<nav>" + "<a>Lamps for the hall</a>" * 20 + "</nav><aside>" + "<p>More to read</p>" * 15 + "</aside>"
    assert verdicts(page(side + products(20)), page(side)) == ["first", "outage"]
