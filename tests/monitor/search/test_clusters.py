import numpy as np
import pytest

from analysis.formats.page_format import PageText
from analysis.text.bag_of_words import document_of, similarities
from analysis.text.clusters import Cluster, Member, quality, topic_clusters
from snapshots.tables import pages
from tests.monitor.search.conftest import html, prose

# The sizes of the eight bags of the paper's first three sites, from its Table 2.
SITES = np.array(
    [[367, 235, 317, 203, 17, 25, 0, 0], [108, 94, 69, 62, 6, 9, 0, 24], [180, 141, 111, 95, 13, 15, 0, 47]]
)


def clustered(texts, *arguments):
    return topic_clusters([(str(n), PageText(main=text, language="en")) for n, text in enumerate(texts)], *arguments)


def test_the_papers_figures():
    common = np.array([[17, 14, 7, 7, 0, 1, 0, 0], [29, 19, 6, 5, 1, 1, 0, 10]])
    sizes = SITES[[1, 2]] + SITES[[0, 1]]
    assert similarities(common[:1, :1], sizes[:1, :1]) == pytest.approx([0.0715789], abs=1e-7)
    assert similarities(common, sizes) == pytest.approx([0.0609217, 0.137677], abs=1e-6)


def test_the_eight_bags():
    text = PageText("Brass lamps", "lamp", "A lamp shop", "en", main="the lamp, the lamp, the lamp wick")
    assert [sum(bag.values()) for bag in document_of(text).bags] == [7, 3, 4, 2, 1, 2, 1, 3]


@pytest.mark.parametrize(("weights", "expected"), [(None, (6 / 9 + 4 / 7) / 2), ((0.5, 0.3, 0.2), 0.5 / 2 + 0.3)])
def test_both_forms(weights, expected):
    (cluster,) = clustered(["lamp lamp wick 12", "lamp lamp brass 12 mk2"], 0.1, 0.9, weights)
    assert cluster.members[1].similarity == pytest.approx(expected)


def test_epsilon_admits_and_eta_defines():
    found = clustered(["lamp wick", "lamp wick", "lamp brass", "goat cheese", ""], 0.3, 0.8)
    assert [[member.defining for member in cluster.members] for cluster in found] == [
        [True, False, True],
        [True],
        [True],
    ]
    assert found[0].label[0] == "lamp"


def test_many_pages_are_clustered_by_way_of_their_keywords():
    found = clustered([prose(n, f"t{n % 30}x", 80) for n in range(300)], 0.2, 0.9)
    assert [len(cluster.members) for cluster in found] == [10] * 30


def test_quality():
    found = [Cluster([], [Member(name, 1, True) for name in names]) for names in ("ab", "cde")]
    assert quality(found, {"a": "x", "b": "x", "c": "x", "d": "y"}) == pytest.approx((3 * 4 / 5 + 2 / 3) / 4)


def test_clusters_become_tags(home, serve, cli, tmp_path):
    topics = {"a": "lamp", "b": "lamp", "c": "goat", "d": "goat", "e": "ship"}
    for name, topic in topics.items():
        serve(name, html(prose(name, topic), topic))
    (tmp_path / "labels.csv").write_text("".join(f"{name},{topic}\n" for name, topic in topics.items()))
    cli("clusters", "--save-tags", "--epsilon=0.001")
    assert "labels: 1.000" in cli("clusters", "--save-tags", "--labels", tmp_path / "labels.csv").stderr
    with home.store.read() as db:
        tags = [[tag[:10] for tag in page.tags] for page in pages.listed(db)]
    assert tags == [["topic:lamp"]] * 2 + [["topic:goat"]] * 2 + [[]]
