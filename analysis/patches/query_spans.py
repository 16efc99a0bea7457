"""Finds the parts of a scraper's source that a patch may change: the literals and methods of its queries."""

import ast
from collections.abc import Iterable, Iterator

from analysis.items.trace import TracedQuery
from analysis.patches.edit_check import is_query_call
from analysis.patches.python_source import PythonSource, Sources, Span, arguments_of, name_of, read_source, span_of
from analysis.patches.query_literals import bindings_of, literal_of
from analysis.patches.soup_filters import filter_of
from analysis.patches.string_literals import template_of
from analysis.patches.traced_keys import key_places, key_read_in
from analysis.patches.traced_selector import is_soup_find, query_text


def query_spans(queries: Iterable[TracedQuery], sources: Sources) -> set[Span]:
    """Return where the traced queries are written. They must have been made by these very sources."""
    spans: set[Span] = set()
    for query in queries:
        spans.update(_literal_spans(query, sources))
        spans.update(_call_spans(query, sources))
    return spans


def spans_on_lines(places: Iterable[str], sources: Sources) -> set[Span]:
    """Return the spans of the queries that are known only by their `FILE:LINE`, as in an offer's findings."""
    spans: set[Span] = set()
    for place in places:
        file, _, line = place.rpartition(":")
        source = read_source(sources.get(file, b""))
        if source and line.isdecimal():
            spans.update(span_of(file, node) for node in _query_parts_on(source, int(line)))
    return spans


def _literal_spans(query: TracedQuery, sources: Sources) -> Iterator[Span]:
    keys = [span_of(place.file, key) for place, _, key in key_places(query, sources)]
    if keys:
        yield from keys
        return
    texts = [query_text(query)]
    if is_soup_find(query):
        soup_filter = filter_of(query)
        texts = [soup_filter.name, *soup_filter.attributes.values()]
    for text in texts:
        literal = literal_of(query, sources, text) if isinstance(text, str) else None
        if literal:
            yield from (span_of(piece.literal.file, piece.literal.node) for piece in literal.pieces if piece.literal)


def _call_spans(query: TracedQuery, sources: Sources) -> Iterator[Span]:
    """Yield the query's method, and for Beautiful Soup's `find` the whole call, as all its arguments are the query."""
    for file, _, node in bindings_of(query, sources).calls():
        if isinstance(node, ast.Call) and is_query_call(node):
            yield span_of(file, node.func)
            if is_soup_find(query) and name_of(node).startswith("find"):
                yield span_of(file, node)
        elif isinstance(node, ast.Attribute) and is_soup_find(query) and [node.attr] == query.arguments:
            yield span_of(file, node)


def _query_parts_on(source: PythonSource, line: int) -> list[ast.expr]:
    """Return the parts of the queries on a line. If it makes none, its strings are kept for a query elsewhere."""
    nodes = [node for node in ast.walk(source.tree) if isinstance(node, ast.expr) and _covers(node, line)]
    parts: list[ast.expr] = []
    for node in nodes:
        if read := key_read_in(node):
            parts.append(read[1])
        elif isinstance(node, ast.Call) and is_query_call(node):
            parts += [node, node.func]
            for argument in arguments_of(node):
                parts += [inner for inner in ast.walk(argument) if isinstance(inner, ast.expr)]
    if not parts:
        parts = [node for node in nodes if template_of(node) is not None]
    # In Beautiful Soup, `soup.h1` is a query. The guard lets an attribute change only if it is named as a tag is.
    return parts + [node for node in nodes if isinstance(node, ast.Attribute)]


def _covers(node: ast.expr, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)
