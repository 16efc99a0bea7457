"""Ways in which a page could be lost with nobody told, and false alarms that would teach people not to listen."""

from dataclasses import replace

import pytest

from analysis.base.outages import Cause
from tests.analysis.judged_histories import DOWN, LOGIN, MAIN, SMALL, replay, served
from tests.analysis.shop import FOOTER, HEADER, INTRO, REDESIGNED, bare, page, products, renamed
from tests.analysis.test_formats import last, verdicts

URL = "https://shop.test/lamps"


def days(body, number):
    return [f"{body}<!-- {day} -->" for day in range(number)]


def at(body, url=URL, **how):
    return served(body, asked_url=URL, url=url, **how)


def test_another_request_does_not_make_a_wall_the_baseline():
    inputs = at(page(), request_key="a"), at(page(LOGIN), request_key="b"), at(DOWN, request_key="b")
    assert verdicts(*inputs, at(REDESIGNED, request_key="b")) == ["first", "outage", "outage", "first"]


def test_a_login_form_is_a_first_capture_only_where_it_was_asked_for():
    assert last(at(page(LOGIN))).cause is Cause.LOGIN_WALL
    assert last(served(page(LOGIN), asked_url="https://shop.test/sign-in")).verdict == "first"


def test_an_error_that_was_the_first_capture_is_no_variant_unless_it_was_accepted():
    assert verdicts(DOWN, page(), DOWN)[-1] == "outage"
    assert verdicts(served(SMALL, accepted=True), page(), SMALL)[-1] == "minor"


@pytest.mark.parametrize(("absent", "verdict"), [(4, "minor"), (5, "major")])
def test_a_template_that_was_shown_once_is_forgotten(absent, verdict):
    assert verdicts(page(), *days(REDESIGNED, absent), page())[-1] == verdict


@pytest.mark.parametrize(("absent", "verdict"), [(59, "minor"), (60, "major")])
def test_a_template_that_has_come_back_is_remembered_longer(absent, verdict):
    assert verdicts(page(), REDESIGNED, page(), *[REDESIGNED] * absent, page())[-1] == verdict


def test_a_reason_has_dates_and_real_class_names():
    assert last(served(page(), date="2025-03-01"), REDESIGNED, page()).reason.endswith("first seen on 2025-03-01")
    assert "`p.lead-2024`" in last(page(MAIN + '<p class="lead-2024">New</p>'), page()).reason


OTHER = page(INTRO + products(price=20), title="Bestsellers")


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([at(OTHER, "https://shop.test/", moved=True)] * 2, "major unchanged"),
        ([at(page(), "https://shop.test/chairs")] * 3, "unchanged unchanged unchanged"),
        ([at(OTHER, "https://shop.test/sale")] * 4, "minor unchanged major unchanged"),
        ([at(OTHER, "https://shop.test/sale"), at(page())] * 2, "minor minor minor minor"),
        ([at(OTHER, "http://www.shop.test/lamps/?session=1", moved=True)], "minor"),
        ([at(page().replace("Brass", "Steel"), "https://shop.test/en/lamps.html", moved=True)], "content"),
    ],
    ids=["for good", "the same page", "lasting", "now and then", "another spelling", "it has moved"],
)
def test_a_redirect_to_another_page(later, expected):
    assert " ".join(verdicts(at(page()), *later)[1:]) == expected


def test_a_redirect_has_a_template_id_of_its_own_while_it_lasts():
    inputs = at(page()), at(OTHER, "https://shop.test/", moved=True), at(page())
    judged = list(replay({}, *inputs))
    assert [one.template_id for one in judged] == [1, 2, 1]
    assert judged[1].reason == "the page now redirects to https://shop.test/"


def test_an_alias_may_lead_to_another_page_each_day():
    issues = (at(page(title=name), f"https://shop.test/issues/{name}", moved=True) for name in ("spring", "summer"))
    assert verdicts(*issues) == ["first", "content"]


def test_a_frameset_is_explained():
    assert last('<html><frameset><frame src="/menu"><frame src="/list"></frameset>').reason.endswith("/menu, /list")


def test_styling_utilities_are_not_meaningful_names():
    styled = renamed(MAIN, lambda name: f"{name} flex mt-4 px-2 md:grid text-gray-500 w-[20px]")
    restyled = renamed(MAIN, lambda name: f"{name} block mb-8 gap-3 lg:flex bg-white rounded-xl")
    only_styled = renamed(MAIN, lambda name: "flex mt-4 px-2 md:grid text-gray-500 w-[20px]")
    assert [last(page(styled), page(body)).verdict for body in (restyled, only_styled)] == ["content", "major"]


NOTICE = '<div class="{}"><h2>Diese Seite ist nicht verfügbar</h2><p class="hint">{}</p><a class="home">Start</a></div>'
MORE_LINKS = HEADER.replace("Department", "Eine von vielen Abteilungen im Haus, die alle einen Besuch lohnen")


def test_an_error_notice_in_another_language_in_the_usual_frame():
    words = "Bitte versuchen Sie es später noch einmal. " * 3
    unnamed = page(NOTICE.format("box", words), header=MORE_LINKS, title="Hinweis")
    assert last(page(), unnamed).verdict == "outage"
    assert last(page(NOTICE.format("errorStatus", words), header=MORE_LINKS * 3)).cause is Cause.ERROR_PAGE


def test_what_the_usual_frame_holds_does_not_name_an_outage():
    frame = FOOTER + '<div class="cookie-bar"><p>Cookies? We use cookies.</p><button>OK</button></div>'
    frame += '<script src="/recaptcha.js"></script>' + "<aside><a>Teas and other things</a></aside>" * 8
    assert last(page(footer=frame), page("<div></div>", footer=frame)).cause is Cause.CONTENT_MISSING


def test_a_change_inside_the_items_of_a_list_is_not_sections_removed():
    item = '<li class="product"><div class="body"><p class="blurb">{0}</p><span class="stock">In</span></div>{1}</li>'
    extra = '<div class="more"><p>Brass, with a linen shade and a cord of two metres.</p><p>Made by hand.</p></div>'
    before, after = (page(f"<ul>{item.format('Desk lamp', part) * 9}</ul>") for part in (extra, ""))
    assert last(before, after).verdict == "minor"


def test_an_empty_shell_in_a_frame_is_no_first_capture():
    shell = bare(f'{HEADER}<div id="root"></div>{FOOTER}<script src="/app.js"></script>', "Lamps")
    assert last(shell).cause is Cause.APP_SHELL


def outages(number, empty='<ul class="outages"></ul>'):
    row = '<li class="outage"><span class="street">Mill Lane {}</span><p class="why">{}</p></li>'
    rows = "".join(row.format(n, f"Crew {n} is mending a fallen line. " * 3) for n in range(number))
    return page("<h1>Current outages</h1>" + (f'<ul class="outages">{rows}</ul>' if number else empty))


@pytest.mark.parametrize("empty", ['<ul class="outages"></ul>', '<p class="none">There are no outages.</p>'])
@pytest.mark.parametrize("sizes", [(3, 0, 0, 2), (1, 0, 0, 4), (0, 0, 3, 0)])
def test_a_short_list_may_be_empty(sizes, empty):
    first, *rest = verdicts(*(f"{outages(size, empty)}<!-- {day} -->" for day, size in enumerate(sizes)))
    assert first == "first" and set(rest) <= {"minor", "content"}


def test_a_long_list_does_not_run_out_and_an_empty_one_hides_no_redesign():
    assert verdicts(outages(30), outages(0)) == ["first", "outage"]
    assert verdicts(outages(3), outages(0), REDESIGNED) == ["first", "minor", "major"]


def test_a_step_that_a_prune_made_large_leaves_the_drift_to_be_told():
    joined = replace(served(REDESIGNED), kept_verdict=last(page(), page(MAIN + "<hr>")).verdict)
    assert verdicts(page(), joined, REDESIGNED.replace("</main>", "<hr></main>")) == ["first", "minor", "major"]
