from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given

from analysis.base.errors import InputError
from analysis.text.query_parser import Phrase
from monitor.daemon.jobs import Job
from monitor.daemon.main_loop import index_between_rounds
from monitor.search import indexer
from monitor.search.page_search import search, similar
from monitor.workers.process_pool import LimitError
from snapshots.db.store import Store
from snapshots.maintenance import salvage
from snapshots.tables import pages, text_index
from tests.monitor.search.conftest import html
from tests.strategies import search_queries

SHOP = {
    "lamps": "Brass lamps with <a href=/s>free</a> shipping. A la<b>mp</b>, a lamp, a lamp.",
    "sold": "This lamp is sold, and shipping is not free, as it was before. <script>hidden</script>",
    "cafe": "Le Café d’Élise, Москва, ΟΔΟΣ, हिन्दी भाषा",
    "beijing": "我在北京大学买了iPhone手机。京都 서울에서",
}
ANSWERS = {
    "lamp": ["lamps", "sold"],
    "lam": [],
    "bra*": ["lamps"],
    '"free ship"*': ["lamps"],
    "“FREE shipping”": ["lamps"],
    'free -"free shipping"': ["sold"],
    "lamp AND NOT (brass OR tin)": ["sold"],
    "(tin OR cafe) & élise": ["cafe"],
    "москва οδος हिन्दी": ["cafe"],
    "हिन": [],
    "北京大学 iphone手机 서울": ["beijing"],
    "学": ["beijing"],
    "北京都": [],
    "hidden": [],
    "x';DROP/**/TABLE/**/pages;-- terms:lamp \\ \0": [],
    "(a OR b " * 10 + "c" + ")" * 10 + " brass": ["lamps"],
}


@pytest.fixture
def either(home, store):
    home.store.close()
    home.store = store
    return home


def names(hits):
    return [hit.page.name for hit in hits]


def test_queries(either, serve):
    for name, text in SHOP.items():
        serve(name, html(text, "Shop"))
    assert {query: names(search(either, query, 9)) for query in ANSWERS} == ANSWERS
    assert [hit.snippet for hit in search(either, "cafe", 1)] == [
        "Shop Menu Le [Café] d’Élise, Москва, ΟΔΟΣ, हिन्दी भाषा"
    ]


def test_any_query_is_answered_or_refused_in_words(either, serve):
    serve("page", html("lamp 京 é near"))
    assert names(search(either, "lamp", 1)) == ["page"]

    @given(search_queries())
    def ask(query):  # It only reads, so the examples can share the store.
        with suppress(InputError):
            search(either, query, 1, update=False)

    ask()


def test_a_phrase_is_found_beyond_the_places_that_postgresql_keeps(either, serve):
    serve("long", html("the lamp " * 9_000 + "the end " + "x" * 3_000))
    assert names(search(either, '"the end" ' + "x" * 50 + "*", 9)) == ["long"]


def test_the_index_follows_the_latest_good_capture(either, serve):
    serve("page", html("old words"))
    assert search(either, "old", 9)
    serve("page", html("new words"), 1)
    page = serve("page", html("broken words"), 2, status=503)
    assert [bool(search(either, word, 9)) for word in ("old", "new", "broken")] == [False, True, False]
    assert indexer.stale_pages(either) == []
    assert search(either, "menu", 9)
    with either.store.write() as db:
        pages.save(db, replace(page, options=replace(page.options, ignore=["nav"])))
    assert not search(either, "menu", 9)
    with either.store.write() as db:
        pages.save(db, replace(page, state=pages.State.REMOVED))
    assert not search(either, "new", 9)
    with either.store.write() as db:
        pages.purge(db, page.id)
        assert text_index.candidates(db, Phrase("new")) == []


def test_similar_pages(either, serve):
    said = {"a": "the brass lamp wick", "b": "the brass lamp", "c": "the tin lamp", "d": "the goat"}
    first, *_ = [serve(name, f"<html lang=en><p>{text}") for name, text in said.items()]
    assert [(hit.page.name, hit.snippet) for hit in similar(either, first, 9)] == [("b", "brass, lamp"), ("c", "lamp")]


def test_a_rebuilt_store_is_searched_as_before(home, serve, tmp_path):
    serve("page", html("lamp"))
    indexer.update_index(home)
    with home.store as old, Store(tmp_path / "new.db") as home.store:
        salvage.rebuild(old, home.store)
        assert names(search(home, "lamp", 9, update=False)) == ["page"]


def test_the_daemon_indexes_only_between_rounds(home, serve):
    serve("page", html("lamp"))
    rounds = Job(home.clock, "The round", int)
    for rounds.running_since, left in ((home.clock.now() - timedelta(seconds=5), 1), (None, 0)):
        index_between_rounds(home, rounds, int)
        assert len(indexer.stale_pages(home)) == left


def test_a_page_beyond_the_limits_is_not_tried_again(home, serve, monkeypatch):
    def refuse(*_):
        raise LimitError("too slow")

    serve("page", html("lamp"))
    monkeypatch.setattr(indexer, "run_in_sandbox", refuse)
    assert (search(home, "lamp", 9), indexer.stale_pages(home)) == ([], [])


def test_a_text_is_cut_into_terms_again_only_when_it_has_changed(home, serve, monkeypatch):
    cut, terms_of = [], indexer.terms_of
    monkeypatch.setattr(indexer, "terms_of", lambda text: cut.append(text.main) or terms_of(text))
    for day, (markup, word) in enumerate([("lamp", "lamp"), ("<span>lamp</span>", "lamp"), ("rug", "rug")]):
        serve("page", html(markup), day)
        assert len(search(home, word, 9)) == 1
        assert indexer.stale_pages(home) == []
    assert cut == ["lamp", "rug"]


def test_when_a_phrase_came_and_went(serve, cli):
    for day, text in enumerate(["none", "on sale", "on sale now", "down", "on sale", "sale on", "on sale"]):
        serve("page", html(text), day, status=503 if text == "down" else 200)
    rows = cli.json("search", '"on sale"', "--history", "page")
    days = [[row[name] and row[name][8:10] for name in ("first_seen", "last_seen", "gone_at")] for row in rows]
    assert days == [["04", "07", "08"], ["09", "09", None]]


def test_loose_files(cli, tmp_path):
    for name, text in SHOP.items():
        (tmp_path / f"{name}.html").write_text(html(text))
    assert [row["score"] for row in cli.json("search", "lamp", tmp_path)] == [3, 1]
    assert cli.json("similar", tmp_path / "lamps.html", tmp_path)[0]["page"].endswith("sold.html")


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["search", '"open'], "never closed"),
        (["search", "(a"], "never closed"),
        (["search", "a)"], "no ( before"),
        (["search", "a OR"], "lacks a word"),
        (["search", "?!"], "no words"),
        (["search", "a OR NOT b"], "must lack"),
        (["search", "(" * 400 + "a"], "nests"),
        (["search", "two", "words"], "in quotes"),
        (["duplicates", "--threshold=nan"], "not a number"),
        (["duplicates", "missing.html"], "cannot be read"),
        (["clusters", "--weights=1,1,nan"], "add up to 1"),
        (["clusters", "--labels=missing.csv"], "PAGE,LABEL"),
        (["clusters", "a.html", "--save-tags"], "Only watched pages"),
    ],
)
def test_bad_input(cli, arguments, told):
    assert told in cli(*arguments, status=2).stderr
