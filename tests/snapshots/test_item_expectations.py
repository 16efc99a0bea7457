"""The keys of a stored expectation are literals here, and must not follow a renaming in the code."""

from collections import Counter
from zlib import crc32

from analysis.items.item_expectation import ItemExpectation
from analysis.items.output import ScraperOutput, ScraperRequest
from analysis.items.page_survey import PageSurvey
from snapshots.tables.item_expectations import read_expectation, stored_expectation

THERE = {"ever": True, "run": 1, "longest_absence": 0}
OLDER = {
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

NO_SPAN = {"seen": 0, "least": 0, "most": 0, "middle": 0, "longest_step": 0, "largest_ratio": 1}
OF_THE_VALUES = {
    "values": {
        "seen": 1,
        "count": 2,
        "top_share": None,
        "repeats": None,
        "flaws": {},
        "forms": {"shares": {"words": 0.5, "$9": 0.5}, "is_open": False},
        "link_starts": {"shares": {}, "is_open": False},
        "numbers": NO_SPAN,
        "days": NO_SPAN,
        "lengths": NO_SPAN | {"seen": 1, "least": 2, "most": 2, "middle": 2},
        "hashes": sorted([crc32(b"red"), crc32(b"$5")]),
        "twins": [],
    },
    "place": {"stands": {"column:Tags": {"seen": 1, "unread": 1, "filled": 3}}, "moves": {}, "sought": 2, "ends": []},
    "freshness": {"changes": 1, "repeats": 0, "still": 0},
}
STORED = OLDER | {"fields": [OLDER["fields"][0] | OF_THE_VALUES]}
STORED |= {"repeats": None, "latest_items": 1, "container": "look:table", "rules": None}


def test_an_older_form_reads_as_one_that_has_learned_no_values():
    tags = read_expectation(OLDER).fields["tags"]
    assert (tags.entries.most, tags.values.seen, tags.place.stands) == (2, 0, {})


def test_the_stored_form():
    request = ScraperRequest("https://shop.test/1", callback="parse_lamp")
    read = {"tags": Counter({"column:Tags": 2})}
    survey = PageSurvey(Counter({"column:Tags": 3}), Counter(), Counter(tags=2), read, "look:table")
    expectation = ItemExpectation().after(ScraperOutput([{"tags": ["red", "$5"]}], [request], survey=survey))
    assert stored_expectation(expectation) == STORED
    assert read_expectation(STORED) == expectation
