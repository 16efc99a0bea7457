"""Made-up series, stored without bodies."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import insert

from analysis.base.measure_names import STRATEGIES
from analysis.base.verdicts import Verdict
from analysis.detection.assessment import Assessment
from snapshots.db.schema import captures
from snapshots.tables import pages, series
from snapshots.tables.pages import Page

UNTIL = datetime(2025, 3, 10, 7, tzinfo=UTC)
SINCE = UNTIL - timedelta(days=7)
_VERDICTS = {"f": "first", ".": "unchanged", "c": "content", "m": "minor", "M": "major", "x": "outage"}
_REASONS = {"outage": "the server answered 503", "major": "the main content was replaced"}


def add_history(db, name, story, *, share=0.9, nodes=400, severity=0, url=None, **fields):
    """`story` has a letter for each day up to UNTIL: one of _VERDICTS, "?" if not analysed, a space if not checked."""
    page = Page(name, url or f"https://example.org/{name}", **{"site": name} | fields)
    page_id = pages.add(db, page, SINCE)
    for age, letter in zip(range(len(story) - 1, -1, -1), story, strict=True):
        if letter == " ":
            continue
        row = {"page_id": page_id, "captured_at": UNTIL - timedelta(days=age, hours=4), "attempts": []}
        result = db.execute(insert(captures), row | {"source": "imported", "transport": "folder"})
        if verdict := _VERDICTS.get(letter):
            measures = {} if letter == "x" else _measures(nodes, share if letter in "mM" else 1)
            assessment = Assessment(Verdict(verdict), _REASONS.get(verdict, f"it is {verdict}"), measures, severity)
            series.record(db, result.inserted_primary_key[0], assessment)
    return pages.with_id(db, page_id)


def _measures(nodes, share):
    changed = int(share < 1)
    tree = {
        "structure_nodes": nodes,
        "content_nodes": nodes // 2,
        "style_nodes": 30,
        "script_nodes": 5,
        "mean_depth": 7,
    }
    comparison = {
        "matched": round(nodes * share),
        "cumulative": round(nodes * share),
        "changes": 3 * changed,
        "change_depth": 4 * changed,
        "leaf_distance": 2 * changed,
    }
    return tree | {f"{name}_{measure}": value for name in STRATEGIES for measure, value in comparison.items()}
