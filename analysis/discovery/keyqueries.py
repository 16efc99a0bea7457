"""Keyqueries, after Hagen and Glimm: the least sets of a page's phrases for which an engine ranks that page high."""

from collections.abc import Callable, Iterator

TOP = 10

Query = tuple[str, ...]
# For each result, in order, whether it is the page itself.
Engine = Callable[[Query], list[bool]]


def keyqueries(phrases: list[str], engine: Engine) -> Iterator[Query]:
    """Each once. The engine is asked the same query many times, so it should remember its answers."""
    found = set()
    for start in range(len(phrases)):
        query = _grown(phrases[start:] + phrases[:start], engine)
        for phrase in query:
            if (shorter := tuple(other for other in query if other != phrase)) and any(engine(shorter)[:TOP]):
                query = shorter
        if query and query not in found and not all(engine(query)):
            found.add(query)
            yield query


def _grown(phrases: list[str], engine: Engine) -> Query:
    query: Query = ()
    for phrase in phrases:
        longer = tuple(sorted((*query, phrase)))
        if any((results := engine(longer))[:TOP]):
            return longer
        if results:  # After a phrase that leaves nothing, no other could bring the page back.
            query = longer
    return ()
