"""Repairs where the new page shows another record, so that none of the old text is left to go by."""

import json
import random

import pytest

from analysis.base.page_input import PageInput
from analysis.extraction.document import Document
from analysis.extraction.selector import Selector
from analysis.repair.fields.scopes import Scopes
from analysis.repair.repairer import Query, Repairer
from analysis.selector_files.field_repair import repair_selectors


def words(seed, count):
    chance = random.Random(seed)
    return " ".join("".join(chance.choices("aeioulmnrst", k=chance.randint(3, 8))) for _ in range(count)).capitalize()


def article(day, names):
    frame, title, byline, body, heading, teaser = names.split()
    headline, author = words(f"title {day}", 7), words(f"author {day}", 2).title()
    metadata = json.dumps({"@type": "NewsArticle", "headline": headline, "author": {"name": author}})
    prose = "".join(
        f"<{heading}>{words(f'heading {day} {n}', 4)}</{heading}>" * (n % 3 == 1) + f"<p>{words(f'{day} {n}', 50)}.</p>"
        for n in range(7 + day)
    )
    teasers = "".join(f"<div class={teaser}><h3>{words(n, 4)}</h3><p>{words(-n, 9)}</p></div>" for n in range(1, 6))
    return PageInput(
        f'<html><head><title>{headline}</title><script type="application/ld+json">{metadata}</script></head><body>'
        f"<nav><a href=/>Home</a></nav><div class={frame}><h1 class={title}>{headline}</h1>"
        f"<div><span class=x{day}>{words(f'section {day}', 2).title()}</span><span class={byline}>{author}</span></div>"
        f"<div class={body}>{prose}</div></div><aside>{teasers}</aside></body></html>".encode()
    )


OLD, NEW = article(0, "story headline writer text h2 teaser"), article(1, "k1 k2 k3 k4 h3 k5")


@pytest.mark.parametrize(
    ("selector", "count", "value", "reason"),
    [
        ("div.text > p::text", 8, words("1 0", 50), "largest block of prose"),
        ("div.text h2::text", 3, words("heading 1 1", 4), "headings inside the page's prose"),
        ("h1.headline::text", 1, words("title 1", 7), "headline"),
        ("span.writer::text", 1, words("author 1", 2).title(), "metadata repeats it"),
    ],
)
def test_a_field_is_known_by_its_role(selector, count, value, reason):
    (answer,) = repair_selectors(OLD, NEW, [selector], "parsel")
    assert (answer["status"], len(answer["matches"])) == ("repaired", count)
    assert answer["new_values"][0][:20] == value[:20]
    assert 0.5 < answer["confidence"] <= 1
    assert any(reason in one for one in answer["reasons"]), answer["reasons"]
    assert 1 <= len(answer["candidates"]) <= 3
    assert answer["candidates"][0].startswith(answer["repair"])
    assert not any(one.startswith("/html") for one in answer["candidates"])


def cases(day, row):
    rows = (row.format(words(f"a {day} {n}", 3), words(f"b {day} {n}", 3), f"{day}{n}-CV-{n}") for n in range(9))
    return PageInput(f"<html><body><h1>Cases</h1><table>{''.join(rows)}</table></body></html>".encode())


def test_two_columns_that_look_alike_are_not_given_the_same_repair():
    old = cases(1, "<tr><td class=plaintiff>{}<td class=defendant>{}<td class=docket>{}")
    new = cases(2, "<tr><td>{2}<td>{0}<td>{1}")
    answers = repair_selectors(old, new, ["td.plaintiff::text", "td.defendant::text", "td.docket::text"], "parsel")
    found = [answer["new_values"][0] for answer in answers if answer["repair"]]
    assert "20-CV-0" in found
    assert len(found) == len(set(found))
    assert {len(answer["matches"]) for answer in answers} <= {0, 9}


def test_a_whole_row_is_no_repair_of_one_column():
    old, new = cases(1, "<tr><td class=name>{}<td>{}<td>{}"), cases(2, "<tr><td>{}<td>{}<td>{}")
    (answer,) = repair_selectors(old, new, ["td.name::text"], "parsel")
    assert answer["candidates"]
    assert not any(one.startswith("td::text") for one in answer["candidates"])


def test_a_query_for_the_first_match_is_repaired_by_its_first_match():
    old, new = Document(OLD.body, "parsel"), Document(NEW.body, "parsel")
    (repair,) = Repairer(old, new).repair_all([Query(Selector.read("div.text p"), Scopes(first=True))])
    assert [new.model.text_of(element, 20) for element in repair.matches] == [words("1 0", 50)[:20].strip()]
