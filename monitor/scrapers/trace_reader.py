"""Reads the trace that a runner sends."""

from typing import Any

from analysis.items.trace import Place, QueryCall, Trace, TracedQuery, TreeRow


def read_trace(sent: dict[str, Any]) -> Trace:
    queries = [
        TracedQuery(
            query["library"],
            query["method"],
            query["arguments"],
            query["keywords"],
            [Place(*place) for place in query["stack"]],
            Place(*query["compiled_at"]) if query["compiled_at"] else None,
            query["tree"],
            [QueryCall(*call) for call in query["calls"]],
        )
        for query in sent["queries"]
    ]
    return Trace(queries, [[TreeRow(*row) for row in tree] for tree in sent["trees"]])
