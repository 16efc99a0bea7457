"""Verdicts may change only with ANALYSIS_VERSION, because only that has stored series rebuilt.

To change them: raise the version, run `python -m tests.analysis.judged_histories`, compare the new file with the old
one, and add its digest below.
"""

from hashlib import sha256

import pytest

from analysis.base.outages import Cause
from analysis.detection.assessment import ANALYSIS_VERSION
from tests.analysis.judged_histories import (
    FIRST_DAYS,
    GOLDEN,
    HISTORIES,
    SECOND_DAYS,
    SHORT,
    SMALL,
    judged,
    replay,
    served,
)
from tests.analysis.shop import page

# By version. Replace one only after adding histories, when no line that the file had has changed.
DIGESTS = {2: "f8897290bab6020f", 3: "e17d245bd941c964", 4: "d5274200a057c43b"}


def test_verdicts_and_reasons_are_those_of_this_version():
    assert judged().splitlines() == GOLDEN.read_text("utf-8").splitlines(), "Raise ANALYSIS_VERSION."


def test_the_golden_file_was_not_rewritten_under_the_same_version():
    digest = sha256(GOLDEN.read_text("utf-8").encode()).hexdigest()[:16]
    assert DIGESTS.get(ANALYSIS_VERSION) == digest, "Raise ANALYSIS_VERSION, and add the digest under the new one."


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (SECOND_DAYS["prices change"], None),
        (SECOND_DAYS["cut off in text"], Cause.CUT_OFF),
        (SECOND_DAYS["an error page"], Cause.ERROR_PAGE),
        (SECOND_DAYS["a challenge"], Cause.BOT_CHALLENGE),
        (SECOND_DAYS["a login wall"], Cause.LOGIN_WALL),
        (SECOND_DAYS["a consent wall"], Cause.CONSENT_WALL),
        (SECOND_DAYS["placeholders"], Cause.CONTENT_MISSING),
        (FIRST_DAYS["an app shell"], Cause.APP_SHELL),
    ],
    ids=lambda value: "" if isinstance(value, str) else None,
)
def test_a_soft_error_has_its_cause(body, cause):
    assert list(replay({}, page(), body))[1].cause is cause


def test_a_failed_fetch_has_its_cause():
    assert [one.cause for one in replay(*HISTORIES["failed fetches"]) if one.cause] == [
        Cause.FETCH_FAILED,
        Cause.BOT_CHALLENGE,
        Cause.ERROR_STATUS,
        Cause.ERROR_STATUS,
        Cause.EMPTY,
        Cause.WRONG_FORMAT,
        Cause.WRONG_FORMAT,
    ]


@pytest.mark.parametrize("title", ["Page not found", "Page not found, or cut off"])
def test_a_title_that_a_reason_quotes_decides_nothing(title):
    variant = SMALL.replace("<title>Lamps", f"<title>{title}")
    assert list(replay({}, page(), variant))[1].verdict == "outage"
    assert list(replay({}, served(SMALL, accepted=True), page(), variant))[2].verdict == "minor"


STORY = '<div class="story">' + "<p>It is made by hand, and lasts a lifetime.</p>" * 40 + "</div>"
MASTHEAD = '<h1><a href="/">Lamps Ltd</a></h1>'
FACTS = '<dl class="facts"><dt>Model<dd class="model">Arc 200<dt>Price<dd class="price">129.00 EUR</dl>'


@pytest.mark.parametrize("options", [{}, {"sensitivity": "low"}, {"region": ".products, .story"}], ids=str)
@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (page(), SHORT, "major"),
        (page(FACTS + STORY), page("<ul class='card'><li>Arc 200<li>129.00 EUR</ul>"), "major"),
        (page(FACTS + STORY), page(FACTS), "outage"),
        (page(), SHORT.replace("<title>Lamps", "<title>Service unavailable"), "outage"),
        (page(MASTHEAD + STORY), page(MASTHEAD + "<p>We are away until Monday.</p>"), "outage"),
    ],
    ids=["its heading", "its values in other markup", "only a part of it came", "an error", "the name of the site"],
)
def test_a_short_page_is_a_redesign_if_it_keeps_what_is_the_pages_own(old, new, verdict, options):
    assert list(replay(options, old, new))[1].verdict == verdict
