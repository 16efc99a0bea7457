import random

import pytest

from analysis.base.page_input import PageInput
from analysis.classes.classifier import SCHEMES, Model, learn
from tests.analysis.shop import INTRO, REDESIGNED, REVIEWS, page, products
from tests.conftest import QUICK_SETTINGS
from tests.monitor.alerts.conftest import Receiver

TOP = "<div><a>Home</a><p>Sport!</p></div>"


def player(name, weight, remark, more=""):
    """After the example in the paper's text. In the second page, "Height" also occurs by chance."""
    facts = f"<span>Weight</span><span>{weight}</span><span>Height</span><span>1.{weight}</span>"
    body = f"{TOP}<div><span>{remark}</span>{facts}</div><table><tr><td><a>{name}</a></table>"
    return PageInput(f"{body}<div><b>Profile:</b></div><ul><li><a>{name} FC</a></ul>{more}".encode())


PLAYERS = [player("A", 70, "Tall"), player("B", 81, "Height"), player("C", 92, "Quick", "<p><b><a>News</a></b></p>")]
LINKS = {"html body div a", "html body table tbody tr td a", "html body ul li a"}
LABELS = {"html body div span: Weight", "html body div span: Height", "html body div b: Profile:"}


@pytest.mark.parametrize(
    ("scheme", "samples", "expected"),
    [
        ("tpm", PLAYERS, LABELS | {"html body div a: Home", "html body div p: Sport!"}),
        ("atpm", PLAYERS, LABELS),
        ("lpm", PLAYERS, LINKS),
        ("lpm", PLAYERS[2:], LINKS | {"html body p b a"}),
        ("alpm", PLAYERS, LINKS - {"html body div a"}),
    ],
)
def test_the_papers_models(scheme, samples, expected):
    assert learn(scheme, samples, [PageInput(TOP.encode())]).patterns == expected


def test_the_papers_similarities():
    home, first = PageInput(TOP.encode()), PLAYERS[:1]
    assert learn("tpm", PLAYERS, []).similarity(home) == 2 / 5
    assert learn("lpm", first, []).similarity(PLAYERS[2]) == 3 / 4
    assert learn("alpm", first, [home]).similarity(PLAYERS[2]) == 2 / 3


def test_a_negative_is_no_member_even_of_a_class_from_one_tiny_sample():
    home = PageInput(b"<ul class=links><li><a>a</a></ul>")
    model = learn("auto", [PageInput(b"<ul class=links><li><a>a</a></ul><p class=text>b")], [home])
    assert not model.is_member(model.similarity(home))


def listing(number):
    return page(INTRO + products(3 + number, number) + REVIEWS * (number % 3 > 0), title=f"Lamps, page {number}")


def story(number):
    words = " ".join(random.Random(number).choices(["wick", "shade", "brass", "glow", "bulb", "cord"], k=60))
    comments = (
        '<ol class="comments">' + '<li class="comment"><a class="author">Reader</a> Well said.' * (number % 4) + "</ol>"
    )
    body = (
        f'<article class="post"><h1>Story {words[:20]}</h1><time>May</time><div class="text"><p>{words}</div></article>'
    )
    return page(f'{body}<h2>Comments</h2>{comments}<a class="back">All stories</a>', title=f"{words[:20]} | Journal")


@pytest.fixture
def folder(tmp_path):
    for kind in (listing, story):
        (tmp_path / kind.__name__).mkdir()
        for number in range(9):
            (tmp_path / kind.__name__ / f"{number}.html").write_text(kind(number))
    (tmp_path / "home.html").write_text(page(INTRO))
    return tmp_path


def samples(folder):
    return [*(f"--positive={folder}/story/{number}.html" for number in range(4)), f"--negative={folder}/home.html"]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_model_is_the_same_after_saving(scheme):
    model = learn(scheme, PLAYERS, [PageInput(TOP.encode())])
    assert Model.loads(model.dumps(), "it") == model


def test_learn_score_and_evaluate(cli, folder):
    cli("classes", "learn", *samples(folder), "--out", folder / "m.json")
    scored = cli.json("classes", "score", folder / "m.json", folder / "story/7.html", folder / "listing/7.html")
    assert [record["member"] for record in scored] == [True, False]
    table = cli.json(
        "classes", "evaluate", *samples(folder), "--member", folder / "story", "--other", folder / "listing"
    )
    assert [record["scheme"] for record in table] == ["naive-bayes", "naive-bayes+", *SCHEMES]
    assert (table[0]["recall"], table[-1]["f"]) == (1, 1)
    assert "not a class's model" in cli("classes", "score", folder / "home.html", folder / "home.html", status=2).stderr
    same = f"--positive={folder}/home.html", f"--negative={folder}/home.html"
    assert (
        "nothing in common" in cli("classes", "learn", "--scheme=atpm", *same, "--out", folder / "n", status=2).stderr
    )


def test_files_are_grouped_with_no_samples(cli, folder):
    records = cli.json("classes", "groups", folder / "story", folder / "listing")
    assert len({(record["template"], "story" in record["page"].split("/")[-2]) for record in records}) == 2
    assert {record["template"] for record in records if record["watch"]} == {1, 2}


@pytest.fixture
def watched(cli, home, site, folder):
    for kind in (listing, story):
        for number in (1, 2, 4):
            site[f"/{kind.__name__}{number}"] = kind(number)
            cli(
                "add",
                site.url(f"/{kind.__name__}{number}"),
                f"--name={kind.__name__}{number}",
                f"--tag={kind.__name__}",
            )
    cli("check")


def test_the_right_wrapper_is_picked(cli, site, folder, watched):
    cli("wrapper", "add", folder / "shop.yaml", "--tag=listing", "--field=name=h1")
    cli("wrapper", "add", folder / "journal.yaml", "--tag=story", "--field=name=h1")
    site["/new"] = story(6)
    assert [(r["wrapper"], r["fits"]) for r in cli.json("wrapper", "pick", site.url("/new"))] == [
        ("journal", True),
        ("shop", False),
    ]
    assert "6 pages have 2 templates" in cli("classes", "groups").stderr


def test_a_redesign_is_told_by_template(cli, home, site, new_site, watched, monkeypatch):
    monkeypatch.setattr("monitor.alerts.sender.Sender._draw", lambda *_: None)
    receiver = Receiver(new_site())
    (home.path / "domdrift.toml").write_text(
        f'{QUICK_SETTINGS}[alerts]\nconfirm_after = 0\nurls = ["{receiver.url()}"]'
    )
    for name in ("listing1", "listing2", "listing4", "story4"):
        site[f"/{name}"] = REDESIGNED
    cli("check", status=1)
    ((_, message),) = receiver.taken
    assert "3 pages that had the template of listing1:" in message["message"]
    last = next(incident for incident in cli.json("incidents") if incident["page"] == "story4")
    assert (
        "It has left the class of 2 other pages of the site, such as story1."
        in cli.json("incidents", last["id"])["details"]
    )
