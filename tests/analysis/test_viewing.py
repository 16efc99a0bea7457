import re
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.diff.alignment import align
from analysis.dom.html_parser import parse
from analysis.formats.registry import tree_of
from analysis.selector_files.definition import Field, SelectorFile
from analysis.selector_files.extractor import document_of
from analysis.viewing.choices import Pointer, field_choices
from analysis.viewing.sanitised_page import NUMBER, sanitised
from reports.diffs.side_by_side import facing_rows

TAGS = st.sampled_from(["div", "section", "p", "table", "tr", "td", "form", "template", "b", "ul", "li", "x-card"])
MARKUP = st.recursive(
    st.just("text"),
    lambda inner: st.tuples(TAGS, st.sampled_from("abcd"), st.lists(inner, max_size=3)).map(
        lambda parts: f'<{parts[0]} class="{parts[1]}name">{"".join(parts[2])}</{parts[0]}>'
    ),
    max_leaves=14,
)
ROW = '<tr><td><a href="/tea/{0}"><i>Tea {0}</i></a></td><td>{0}.50</td><td>{0} left</td></tr>'
TABLE = PageInput(f"<html><body><h1>Teas</h1><table>{''.join(map(ROW.format, range(5)))}</table>".encode())


def page(markup):
    return PageInput(f"<!doctype html><html><body>{markup}".encode())


def choices(text, *fields, path, expected=5):
    (clicked,) = re.findall(rf'{NUMBER}="(\d+)">{text}<', sanitised(TABLE, {}))
    return field_choices(TABLE, Pointer(int(clicked)), SelectorFile("teas", fields), path, expected)


@given(MARKUP)
def test_an_elements_number_is_its_index_in_the_browsers_tree(markup):
    elements = document_of(page(markup), "html5").model.elements
    for shown in parse(sanitised(page(markup), {}).encode()).select(f"[{NUMBER}]"):
        element = elements[int(shown.attr(NUMBER))]
        assert (element.tag.replace("form", "div"), element.classes) == (shown.tag, shown.attr("class") or "")


def test_a_cell_gives_its_column_in_scrapys_tree_which_has_no_tbody():
    best = choices("2.50", Field("price", "span::text"), path="price")[0]
    assert (best.count, best.values[:2], "tbody" in best.selector) == (5, ["0.50", "1.50"], False)
    assert choices("2.50", Field("price", "span::text"), path="price", expected=1)[0].values == ["2.50"]


def test_a_field_that_read_an_attribute_still_does():
    assert choices("Tea 1", Field("link", "//b/@href"), path="link")[0].values[:2] == ["/tea/0", "/tea/1"]


def test_a_field_of_rows_gets_the_rows_around_the_click():
    rows = Field("rows", "li", fields=(Field("rows.price", "td::text"),))
    assert choices("2.50", rows, path="rows")[0].values[0] == "Tea 00.500 left"


@given(MARKUP, MARKUP)
def test_each_side_of_a_change_is_its_own_tree_in_order(old, new):
    trees = [tree_of(page(markup), AnalysisOptions()) for markup in (old, new)]
    rows = facing_rows(align(*trees))
    for tree, cells in zip(trees, ([row.old for row in rows], [row.new for row in rows]), strict=True):
        shown = [(cell.depth, re.match(r"<([\w-]+)", cell.markup)[1]) for cell in cells if cell and cell.markup]
        nodes = iter((node.depth, node.tag) for node in tree.nodes)
        assert all(one in nodes for one in shown)
        depths = [cell.depth for cell in cells if cell]
        assert all(below <= above + 1 for above, below in pairwise(depths))
