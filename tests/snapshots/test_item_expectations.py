"""The keys of a stored expectation are literals here, and must not follow a renaming in the code."""

from analysis.items.item_expectation import ItemExpectation
from analysis.items.output import ScraperOutput, ScraperRequest
from snapshots.tables.item_expectations import read_expectation, stored_expectation

THERE = {"ever": True, "run": 1, "longest_absence": 0}
STORED = {
    "seen": 1,
    "presence": THERE,
    "items": {"seen": 1, "least": 1, "most": 1},
    "fields": [
        {
            "name": "tags",
            "parent": None,
            "presence": THERE,
            "fill": {"readings": 1, "rows": 1, "filled": 1, "lowest": 1, "highest": 1, "dip": 1},
            "entries": {"seen": 1, "least": 2, "most": 2},
            "length": {"seen": 1, "least": 5, "most": 5},
            "shapes": {"text": 0.5, "a price": 0.5},
            "checksum": 792361483,
        }
    ],
    "callbacks": {"parse_lamp": THERE},
    "requests": {"parse_lamp": {"seen": 1, "least": 1, "most": 1}},
}


def test_the_stored_form():
    request = ScraperRequest("https://shop.test/1", callback="parse_lamp")
    expectation = ItemExpectation().after(ScraperOutput([{"tags": ["red", "$5"]}], [request]))
    assert stored_expectation(expectation) == STORED
    assert read_expectation(STORED) == expectation
