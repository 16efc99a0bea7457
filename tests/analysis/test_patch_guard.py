"""The guard on patches lets the literals of traced queries change, and nothing else."""

import ast

import pytest

from analysis.items.trace import Place, TracedQuery
from analysis.patches.edit_check import only_traced_queries_differ
from analysis.patches.query_spans import query_spans, spans_on_lines

SOURCE = """\
NAME = "h1.name"
OUTPUT = "a.csv"

def read(page, soup, data, loader):
    save("rows.csv", page.css("span.price"))
    name = page.css(f"{NAME}::text")
    unreached = page.css("p.unreached")
    stock = soup.find("b", class_="stock")
    title = soup.h2
    label = f"Weighs {data['item']['weight']}"
    loader.add_css("colour", "i.colour")
    mode = data["mode"]
    return "text".find("x")
"""
SOURCES = {"reader.py": SOURCE.encode(), "other.py": SOURCE.encode()}


def traced(code, library, method, *arguments, **keywords):
    """Return the query as the tracer notes it for the expression `code` in reader.py."""
    nodes = (node for node in ast.walk(ast.parse(SOURCE)) if isinstance(node, ast.expr))
    node = next(node for node in nodes if ast.unparse(node) == ast.unparse(ast.parse(code)))
    place = Place("reader.py", node.lineno, node.end_lineno, node.col_offset, node.end_col_offset)
    return TracedQuery(library, method, list(arguments), keywords, [place], None, 0, [])


QUERIES = [
    traced('page.css("span.price")', "parsel", "css", "span.price"),
    traced('page.css(f"{NAME}::text")', "parsel", "css", "h1.name::text"),
    traced('soup.find("b", class_="stock")', "bs4", "find", "b", class_="stock"),
    traced("soup.h2", "bs4", "find", "h2"),
    traced("data['item']['weight']", "json", "key", "weight"),
    traced('loader.add_css("colour", "i.colour")', "parsel", "css", "i.colour"),
]
BY_TRACE = query_spans(QUERIES, SOURCES)
BY_LINES = spans_on_lines([f"reader.py:{line}" for line in (1, 5, 8, 9, 10, 11)], SOURCES)
either_spans = pytest.mark.parametrize("spans", [BY_TRACE, BY_LINES], ids=["trace", "lines"])


def passes(old, new, spans, file="reader.py"):
    assert SOURCE.count(old) == 1
    return only_traced_queries_differ(SOURCES, {file: SOURCE.replace(old, new).encode()}, spans)


@either_spans
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("span.price", "span.cost"),
        ('css("span.price")', 'xpath("//span")'),
        ("h1.name", "h1.title"),
        ('find("b", class_="stock")', 'select_one("p > b")'),
        ("soup.h2", 'soup.find("h3", id="title")'),
        ("['weight']", "['size']['grams']"),
        ('add_css("colour", "i.colour")', 'add_xpath("colour", "//i")'),
    ],
)
def test_a_traced_query_may_change(old, new, spans):
    assert passes(old, new, spans)
    assert not passes(old, new, spans, "other.py")
    assert not passes(old, new, set())


@either_spans
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("rows.csv", "other.csv"),
        ("a.csv", "b.csv"),
        ("p.unreached", "p.other"),
        ('css("p.unreached")', 'xpath("p.unreached")'),
        ('"mode"', '"other"'),
        ('find("x")', 'find("y")'),
        ("Weighs", "Costs"),
        ('"span.price"', 'remove("span.price")'),
        ('page.css("span.price")', 'page.drop("span.price")'),
        ('page.css("span.price")', 'soup.css("span.price")'),
        ('class_="stock"', "class_=remove()"),
        ('"h1.name"', 'f"{remove()}"'),
        ("{NAME}::text", "{NAME}{remove()}::text"),
        ("    title =", "    remove()\n    title ="),
        ("span.price", 'span"price'),
    ],
)
def test_nothing_else_may_change(old, new, spans):
    assert not passes(old, new, spans)


@pytest.mark.parametrize(("old", "new"), [('"colour"', '"price"'), ("['item']", "['other']")])
def test_a_trace_tells_a_query_from_the_strings_beside_it(old, new):
    assert not passes(old, new, BY_TRACE)


def test_a_file_can_be_neither_made_nor_emptied():
    assert not only_traced_queries_differ(SOURCES, {"new.py": b""}, BY_TRACE)
    assert not only_traced_queries_differ(SOURCES, {"reader.py": b""}, BY_TRACE)
