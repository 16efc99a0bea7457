"""Made-up histories that between them reach every rule for a verdict.

`python -m tests.analysis.judged_histories` writes what they are judged to be, for test_golden_verdicts.py.
"""

import json
import re
from dataclasses import replace
from pathlib import Path
from zlib import crc32

from analysis.base.codec import from_msgpack, to_msgpack
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.detection.assessment import ANALYSIS_VERSION, assess
from analysis.detection.page_state import PageState
from tests.analysis.feeds import api, feed, teas
from tests.analysis.shop import FOOTER, INTRO, REDESIGNED, REVIEWS, bare, page, products, renamed

GOLDEN = Path(__file__).parents[1] / "fixtures" / f"verdicts-{ANALYSIS_VERSION}.txt"

MAIN = INTRO + products() + REVIEWS
LAMPS = ["desk", "floor", "wall", "table", "garden", "reading"]
NAMES = ["intro", "title", "review", "price", "products", "lead", "blurb", "reviews", "product"]
TAGS = ["article", "details", "fieldset", "figure", "address", "center", "pre"]
DOWN = bare("<h1>Wartungsarbeiten</h1><p>Wir sind bald wieder da.</p>", "Wartung")
SHELL = bare('<div id="root"></div><script src="/app.js"></script>', "Lamps")
CHALLENGE = bare('<div id="challenge"><p>Un instant…</p></div><script src="/cf-chl.js"></script>')
LOGIN = '<form class="signin"><input name="u"><input type="password"><button>Entrar</button></form>'
COOKIES = "<form><p>" + "Wir verwenden Cookies, um Inhalte anzupassen. " * 30 + "</p><button>OK</button></form>"
SMALL = page('<div class="teaser"><p class="soon">New lamps soon.</p></div>')
SHORT = page(f'<div class="card">{re.findall("<h1.*</h1>", INTRO)[0]}<span class="from">From 12.00</span></div>')
LONG = page(INTRO + products(120) + REVIEWS)
TABLE = bare("<table>" + "<tr><td>Desk lamp<td>12.00" * 20 + "</table>")


def served(html, **how):
    return PageInput(html.encode(), **how)


def generated(html, salt):
    return renamed(html, lambda name: f"css-{salt}{len(name)}x{ord(name[0])}")


def with_feature(word):
    feature = f'<div class="{word}">' + f'<p class="{word}-line">{"Only this week. " * 12}</p>' * 6 + "</div>"
    return page(MAIN + feature * bool(word))


def ranked(order):
    return page("".join(f'<div class="lamp" id="{name}"><p>A lamp, {name}</p></div>' for name in order))


def panels(names):
    return page(INTRO + "".join(f'<div class="panel" id="{name}">{products(3)}</div>' for name in names))


def design(word):
    return page(renamed(MAIN, lambda name: f"{word}-{name[::-1]}"))


SECOND_DAYS = {
    "the same bytes": page(),
    "prices change": page(INTRO + products(price=20) + REVIEWS),
    "only a script changes": page(footer=FOOTER + "<script>go()</script>"),
    "one class is renamed": page().replace('"blurb"', '"summary"'),
    "a list grows": LONG,
    "a list shrinks": page(INTRO + products(1) + REVIEWS),
    "a list shrinks a little": page(INTRO + products(6) + REVIEWS),
    "nothing is alike": bare(
        "".join(f"<{tag}>{products(2)}</{tag}>".replace("li", "dd").replace("ul", "dl") for tag in TAGS), "Lamps"
    ),
    "a level near the root": page().replace("<body>", '<body><div id="app"><div class="layout">'),
    "a banner": page('<div class="sale"><p>Half price this week</p></div>' + MAIN),
    "an overlay": page(footer=FOOTER + f'<div class="cookie-notice">{COOKIES}</div>'),
    "another header": page(header='<div id="masthead"><ul>' + "<li>Link" * 60 + "</ul></div>", footer=""),
    "a field more": page().replace('<p class="blurb">', '<span class="stock">In stock</span><p class="blurb">'),
    "a new template": REDESIGNED,
    "a new template elsewhere": REDESIGNED.replace('id="content"', 'id="shop"'),
    "other names on the same tree": design("box"),
    "other tags with the same names": page(re.sub(r"<(/?)(ul|li|section|blockquote|p|span)\b", r"<\1div", MAIN)),
    "a section is removed": page(INTRO + "<p>More soon.</p>" + REVIEWS),
    "sections are moved about": page(REVIEWS + products() + INTRO),
    "minified": page().removesuffix("</body></html>"),
    "cut off in a tag": page()[:905],
    "cut off in text": page(title="Lamps today")[: page().index("sturdy")],
    "cut off after a tag": page()[: page().index("</ul>")],
    "an error in its own containers": page('<section class="intro"><h1>Service unavailable</h1><p class="lead">Sorry.'),
    "an error page": bare("<div class='box'><h1>Sorry</h1><ul><li>Try again later.</ul></div>", "502 Bad Gateway"),
    "a wordy error page": bare(f"<div class='box'><p>{'We are working on it. ' * 40}</p></div>", "Page not found"),
    "a notice": DOWN,
    "a notice in the layout": page("<h1>ページが見つかりません</h1><p>URLをご確認ください。</p>"),
    "a challenge": CHALLENGE,
    "a wordy challenge": bare(f'<div class="captcha"><p class="why">{"Please wait a while. " * 13}</p></div>'),
    "a login wall": page(LOGIN),
    "a wordy login wall": page(LOGIN + f'<p class="why">{"Members see our prices. " * 30}</p>'),
    "a consent wall": bare(COOKIES),
    "an app shell": SHELL,
    "a short page under the same heading": SHORT,
    "placeholders": re.sub(r">[^<]+<", "><", page()),
}
FIRST_DAYS = {
    "an error": bare("<h1>503 Service Unavailable</h1>"),
    "blank": bare(""),
    "an app shell": SHELL,
    "an app shell that is loading": bare('<p>Loading…</p><script src="/app.js"></script>'),
    "a short page with a script": bare('<p>Open today</p><script src="/app.js"></script>'),
    "a challenge": CHALLENGE,
    "cut off": page()[:905],
    "UTF-16": PageInput(page().encode("utf-16")),
    "a fragment": MAIN,
}
FAILED_FETCHES = [
    PageInput(None, error="the connection was refused"),
    served(page(), headers={"cf-mitigated": "challenge"}),
    served(page(), status=503),
    served(page(), status=599),
    served(" \n"),
    served("{}", content_type="application/json; charset=utf-8"),
    served("%PDF-1.7 <"),
]
# Each is the options, and then the captures.
HISTORIES = {
    **{f"second day: {name}": ({}, page(), body) for name, body in SECOND_DAYS.items()},
    **{f"first day: {name}": ({}, body) for name, body in FIRST_DAYS.items()},
    **{
        f"{level} sensitivity": ({"sensitivity": level}, page(), page(INTRO + products()), page(), design("box"))
        for level in ("low", "normal", "high")
    },
    "failed fetches": ({}, page(), *FAILED_FETCHES, served(page(), status=304)),
    "an accepted status": (
        {},
        page(),
        served(DOWN, status=404, accepted=True),
        served(DOWN, status=404),
        served(DOWN, status=500),
    ),
    "another request": ({}, served(page(), request_key="a"), served(REDESIGNED, request_key="b")),
    "too many nodes": ({"max_nodes": 300}, page(), LONG),
    "an outage is no baseline": ({}, page(), DOWN, DOWN, page()),
    "variants": ({}, *[page(), REDESIGNED] * 3),
    "more variants than are kept": ({}, *map(design, [*LAMPS, "wall", "desk"])),
    "a small variant is no outage": ({}, SMALL, page(), SMALL),
    "a variant that is cut off is one": ({}, REDESIGNED, page(), REDESIGNED[:-40]),
    "drift": (
        {},
        *(renamed(page(), lambda name, done=NAMES[:day]: f"new-{name}" if name in done else name) for day in range(10)),
    ),
    "a section that goes": ({}, with_feature("sale"), with_feature("")),
    "a section that churns": ({}, *map(with_feature, ["", "sale", "", "gifts", "", "sale", ""])),
    "like sections that go": ({}, panels(LAMPS[:4]), panels(LAMPS[:1])),
    "an unnamed passage that goes": ({}, page(f"{MAIN}<div><p>{'A story. ' * 90}</p><p>More.</p></div>"), page()),
    "a list is ranked anew": ({}, ranked(LAMPS), ranked(LAMPS[::-1])),
    "items trade places": (
        {},
        *(page(f"{MAIN}<ol>{items}</ol>") for items in ("<li><a>A</a><li>B", "<li>B<li><a>A</a>")),
    ),
    "generated names": ({}, generated(page(), "1a"), generated(page(), "2b"), generated(REDESIGNED, "9z")),
    "generated names on other tags": (
        {},
        generated(page(), "1a"),
        generated(re.sub(r"<(/?)(span|a)\b", r"<\1label", page()), "2b"),
    ),
    "generated names on another tree": (
        {},
        generated(page(), "1a"),
        generated(re.sub(r"<(/?)(span|a|p)\b", r"<\1label", page()), "2b"),
    ),
    "other names in the same containers": (
        {},
        *(
            page(f'<div class="shell"><div class="inner">{main}</div></div>')
            for main in (
                products(),
                renamed(products(), lambda name: name if name == "products" else f"box-{name[::-1]}"),
            )
        ),
    ),
    "sections within sections": ({}, *(page(f'<div class="left">{INTRO}{REVIEWS}</div>{products(n)}') for n in (8, 9))),
    "a challenge in place of a short page": (
        {},
        page(products(9)),
        bare(f'<div class="captcha"><p class="why">{"Please wait a while. " * 13}</p></div>'),
    ),
    "no names": ({}, TABLE, bare("<ul>" + "<li><span>Desk lamp</span> 12.00" * 20 + "</ul>")),
    "rotating tokens": ({}, *(page(f"{MAIN}<p>Made at {time}</p>") for time in ("10:15:00", "11:16:01", "noon"))),
    "a long page": ({}, LONG, page(INTRO + products(100) + REVIEWS), page(INTRO + products(2))),
    "a page without end tags": ({}, page()[:-14], page()[: page().index("sturdy")]),
    "ignored": ({"ignore": (".reviews",)}, page(), page(INTRO + products())),
    "a region": (
        {"region": ".products"},
        page(),
        page(REVIEWS + products()),
        DOWN,
        REDESIGNED,
        REDESIGNED + " ",
        page(),
    ),
    "a region that was never there": ({"region": ".typo"}, page()),
    "a forgotten variant": ({}, page(), *[REDESIGNED] * 5, page()),
    "a redirect": (
        {},
        *(served(page(title=path), asked_url="s.test/a", url=f"s.test/{path}", moved=True) for path in "aba"),
    ),
    "an empty list": ({}, *(page(f"<h1>Lamps</h1>{products(size)}") for size in (5, 0, 3))),
    "JSON": (
        {},
        api(),
        api([]),
        '{"error": "later"}',
        api()[:99],
        api(teas(sale=None)),
        api(teas(price="4")),
        api(key="a"),
    ),
    "XML": ({}, feed(), feed([]), "<error>later</error>", feed()[:199], feed(price="<cost>{}</cost>"), feed(item="a")),
    "a key that fades": ({}, *(api([*teas(range(n), sale=1), *teas(range(n, 6))]) for n in (6, 3, 0))),
    "the reference parser": ({"parser": "html5lib"}, page(), REDESIGNED),
}


def replay(options, *captures):
    """The state goes through its stored form at each step. Every other step has the packed trees as well."""
    samples, page_state = {None: None}, PageState()
    for number, capture in enumerate(captures, start=1):
        samples[number] = replace(served(capture) if isinstance(capture, str) else capture, capture_id=number)
        earlier = samples[page_state.previous_id], samples[page_state.first_id]
        assessment, page_state = assess(samples[number], *earlier, page_state, AnalysisOptions(**options))
        page_state = replace(
            from_msgpack(PageState, to_msgpack(replace(page_state, packed_trees={}))),
            packed_trees=page_state.packed_trees if number % 2 else {},
        )
        yield assessment


def judged():
    lines = []
    for name, history in HISTORIES.items():
        lines.append(f"# {name}")
        for one in replay(*history):
            measures = json.dumps(
                {key: value and round(value, 6) for key, value in one.measures.items()}, sort_keys=True
            )
            facts = f"severity {one.severity}, template {one.template_id}, measures {crc32(measures.encode()):08x}"
            facts += ", other text" * one.text_changed + ", renewed" * one.renewed
            lines += [f"{one.verdict}: {one.reason} [{facts}]", *(f"    {line}" for line in one.details)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    GOLDEN.write_text(judged(), "utf-8")
