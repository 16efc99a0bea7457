from hashlib import sha256

import pytest

from analysis.text.minhash import WIDTH, resemblance, sketch
from analysis.text.near_duplicates import duplicate_groups
from analysis.text.tokenizer import stop_words, words_of
from reports.data.contents import gather
from reports.pdf.duplicate_table import duplicate_section
from tests.monitor.search.conftest import html, prose
from tests.snapshots.records import day


def test_words_of_any_script():
    assert words_of("Ｃafé_2 İZ hy\u00adphen 北京大学 हिन्दी") == [
        "café",
        "2",
        "iz",
        "hyphen",
        "北京",
        "京大",
        "大学",
        "हिन्दी",
    ]


@pytest.mark.parametrize("language", ["de-AT", None, "en", "nonsense"])
def test_stop_words_follow_the_language(language):
    stops = stop_words(language, words_of("Der Hund und die Katze sind nicht auf dem Dach, weil es dort zu kalt ist"))
    assert "und" in stops and "the" not in stops


def test_the_estimate_is_close_to_exact_jaccard():
    errors = []
    for kept in range(0, 301, 5):
        pair = [f"w{kept}x{n}" for n in range(300)], [f"{'w' if n < kept else 'v'}{kept}x{n}" for n in range(300)]
        a, b = ({tuple(words[n : n + WIDTH]) for n in range(len(words) - WIDTH + 1)} for words in pair)
        errors.append(resemblance(*map(sketch, pair)) - len(a & b) / len(a | b))
    assert max(map(abs, errors)) < 0.13 and abs(sum(errors)) / len(errors) < 0.015


def test_a_sketch_is_the_same_in_every_process():
    assert sha256(sketch(list("abcdef"))).hexdigest()[:12] == "13e9bd1fff53"


def test_banding_finds_each_pair_and_nothing_else():
    texts = [prose(seed).split() for seed in range(100)]
    sketches = [sketch(words) for words in (*texts, *(words[:-15] for words in texts), [], [])]
    groups = duplicate_groups(enumerate(sketches))
    assert [[key for key, _ in group] for group in groups] == [[n, n + 100] for n in range(100)]


def test_mirrors_and_parked_pages(home, serve, cli):
    for seed, name in enumerate(["one", "two", "original"]):
        serve(name, html(prose(seed)))
    serve("mirror", html(prose(2) + " mirrored").replace("Menu", prose(9)))
    for name in ("one", "two"):
        serve(name, f"<title>For sale</title><p>The domain www.{name}.test is for sale. Buy it today.", 1)
    found = [(row["page"], row["kind"]) for row in cli.json("duplicates")]
    assert found == [("one", "stand-in"), ("two", "stand-in"), ("mirror", "copy"), ("original", "copy")]
    rows = duplicate_section(gather(home.store, day(0), day(2), None).duplicates).rows
    assert [row.cells[-1] for row in rows] == ["one, two", "mirror, original"]
    assert len(gather(home.store, day(-1), day(0), None).duplicates) == 1


def test_loose_files_by_structure(cli, tmp_path):
    for name, markup in {"a": html(prose(1)), "b": html(prose(2)), "c": "<ul><li>x<li>y", "d": ""}.items():
        (tmp_path / f"{name}.html").write_text(markup)
    assert cli.json("duplicates", tmp_path) == []
    assert [row["page"][-6] for row in cli.json("duplicates", tmp_path, "--by=structure")] == ["a", "b"]
