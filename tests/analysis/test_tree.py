import pytest
from hypothesis import given

from analysis.diff.positional_strategies import both
from analysis.dom.html_parser import parse, sniff_encoding
from analysis.dom.tree import build_tree
from tests.strategies import tag_soup


def strict(old, new):
    return both(old, new)[0]


def flexible(old, new):
    return both(old, new)[1]


def tree(html, parser="fast"):
    return build_tree(parse(html.encode(), parser=parser))


def outline(built):
    nodes = [(node.tag, node.depth, node.height, node.size, node.id, node.classes) for node in built.nodes]
    return nodes, built.content_nodes, built.style_nodes, built.script_nodes


@pytest.mark.parametrize(
    ("html", "tags", "counts"),
    [
        ("<p>a<!-- b --> </p> ", "p", (1, 0, 0)),
        ("<p>&nbsp;</p>", "p", (1, 0, 0)),
        ("<h1><b><span>a</span></b></h1>", "span", (1, 2, 0)),
        ("<img><svg><g><text>a</text></g></svg>", "", (2, 0, 0)),
        ("<body><script>a</script><noscript><p>b</p></noscript><style>c</style>", "", (0, 1, 2)),
        ("<body><template><p>a</p></template>", "template", (0, 0, 0)),
        ("<div><template shadowrootmode=open><p>a</p></template></div>", "div template", (0, 0, 0)),
        ("<TABLE><TR><TD>", "table tbody tr td", (0, 0, 0)),
    ],
)
@pytest.mark.parametrize("parser", ["fast", "html5lib"])
def test_node_kinds(html, tags, counts, parser):
    built = tree(html, parser)
    assert [node.tag for node in built.nodes] == ["html", "head", "body", *tags.split()]
    assert (built.content_nodes, built.style_nodes, built.script_nodes) == counts


@given(tag_soup())
def test_the_two_parsers_build_the_same_trees(html):
    assert outline(tree(html)) == outline(tree(html, "html5lib"))


def test_the_example_of_the_docs():
    old, new = tree("<div><p></p><p></p></div><ul></ul>"), tree("<div><p></p><p></p><p></p></div><ul></ul>")
    assert (strict(old, new).matched, flexible(old, new).matched) == (5, 7)
    for match in (strict(old, new), flexible(old, new)):
        assert (match.changes, match.change_depth, match.leaf_distance) == (1, 3, 1)


def test_other_tags_are_a_site_in_which_nothing_matches():
    match = flexible(tree("<div><p></p></div>"), tree("<main><p></p></main>"))
    assert (match.matched, match.changes, match.share) == (3, 1, 0.6)


@given(tag_soup(), tag_soup())
def test_the_strategies_are_symmetric_ordered_and_whole_on_equal_trees(html, other_html):
    one, other, same = tree(html), tree(other_html), tree(html)
    assert strict(one, other).matched <= flexible(one, other).matched <= min(len(one.nodes), len(other.nodes))
    for strategy in (strict, flexible):
        assert strategy(one, other).matched == strategy(other, one).matched
        assert (strategy(one, same).matched, strategy(one, same).changes) == (len(one.nodes), 0)


def test_deep_nesting_needs_no_recursion():
    assert flexible(tree("<div>" * 5000), tree("<div>" * 5000 + "<p>")).changes == 1


@pytest.mark.parametrize(
    ("body", "declared", "expected"),
    [
        ("<p>é".encode(), None, "utf-8"),
        (b"<p>\xe9", None, "windows-1252"),
        (b"<meta charset=latin1><p>\xc3\xa9", None, "windows-1252"),
        (b"<meta charset=latin1>", "koi8-r", "koi8-r"),
        (b"\xef\xbb\xbf<p>", "koi8-r", "utf-8"),
        (b"<meta charset=utf-16><p>", None, "utf-8"),
        (b"<meta charset=gbk><p>", "no-such-label", "gbk"),
        ("<p>日本語のページです。価格は千円です。".encode("cp932"), "cp932", "shift_jis"),
        ("<p>Цена настольной лампы сегодня".encode("cp1251"), None, "windows-1251"),
    ],
)
def test_encodings_are_decided_as_browsers_do(body, declared, expected):
    assert sniff_encoding(body, declared and f"text/html; charset={declared}").lower() == expected
