"""Numbers that stand for a scraper's queries, and stay the same when other lines of its source are edited."""

import json
from collections import Counter
from zlib import crc32

from analysis.items.trace import Trace


def query_ids(trace: Trace | None, callback: str | None) -> list[int]:
    """Return an id for each query in the trace. It depends on what is asked, and on how often that was asked before."""
    times_asked: Counter[str] = Counter()
    ids = []
    for query in trace.queries if trace else ():
        asked = json.dumps([callback, query.library, query.method, query.arguments, query.keywords])
        times_asked[asked] += 1
        ids.append(crc32(f"{asked} {times_asked[asked]}".encode()))
    return ids
