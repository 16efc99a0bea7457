import pytest

from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.discovery.frontier import Frontier
from analysis.discovery.keyqueries import keyqueries
from analysis.discovery.link_extractor import page_links
from analysis.discovery.pagerank import pagerank
from analysis.discovery.textrank import phrases_in


def test_pagerank_solves_its_equations():
    assert pagerank(3, [0, 0, 1, 2], [1, 2, 2, 0]) == pytest.approx([0.3878, 0.2148, 0.3974], abs=1e-3)
    assert pagerank(2, [], []) == [0.5, 0.5]


@pytest.mark.parametrize(("order", "first"), [("breadth", "early"), ("in-degree", "common"), ("pagerank", "chosen")])
def test_the_frontiers_order(order, first):
    frontier = Frontier(order)
    graph = {"a": ["early", "common", "hub"], "b": ["common", "hub"], "c": ["hub"], "hub": ["chosen"]}
    for source, targets in graph.items():
        frontier.close(source)
        frontier.add(source, [(target, target) for target in targets])
    assert (frontier.pop(), len(frontier)) == (first, 2)


def test_key_phrases():
    texts = ["Copper kettles boil fast. We sell copper kettles, and the lids of copper kettles."]
    assert phrases_in(texts, "en") == ["copper kettles boil", "sell copper kettles", "copper kettles", "fast", "lids"]
    assert phrases_in(["天気予報。東京都、天気予報"], "ja") == ["天気予報", "東京都"]
    assert phrases_in([], None) == []


def test_keyqueries_are_least_and_find_company():
    others = [{"a", "c"}] * 10 + [{"b", "c"}] * 10 + [{"a", "b", "c"}]

    def engine(query):
        return [False for words in others if words.issuperset(query)] + [True]

    assert list(keyqueries(["c", "a", "b", "unique"], engine)) == [("a", "b")]


def test_a_scholarly_pages_references():
    page = b"""<meta name=citation_doi content=10.1000/own><base href=/deep/>
    <meta name=citation_reference content="citation_doi=10.1000/a;citation_title=A">
    <a href=https://doi.org/10.1000/own>self</a><a href=https://doi.org/10.1000/b>b</a><a href=x#y>x</a><a href=//[>"""
    links = page_links(PageInput(page), "https://journal.example/paper", AnalysisOptions())
    assert [link.url for link in links.references] == ["https://doi.org/10.1000/a", "https://doi.org/10.1000/b"]
    assert links.links[-1].url == "https://journal.example/deep/x"
