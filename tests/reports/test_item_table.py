import json

from reports.data.item_table import compare_items, items_csv, items_json


def test_items_that_share_no_telling_value_are_paired_in_order():
    others = [{"name": "a", "shop": "x"}, {"name": "b", "shop": "x"}, {"name": "c", "shop": "x"}]
    table = compare_items(others, [{"name": None, "shop": "x"}] * 2)
    assert table.key is None
    assert [(row.state, set(row.changed)) for row in table.rows] == [("changed", {"name"})] * 2 + [("removed", set())]


def test_repeated_items_and_nan_are_no_difference():
    items = [{"price": float("nan")}, {"price": float("nan")}, {"price": 1}]
    assert {row.state for row in compare_items(items, items[::-1]).rows} == {"same"}


def test_downloads_keep_numbers_and_hide_secrets():
    items = [{"@n": -1, "url": "/a?token=0123456789", "tags": ["é"]}, {"@n": float("inf"), "url": "\ud800"}]
    assert items_csv(items).decode("utf-8-sig").splitlines()[:2] == ["'@n,url,tags", '-1,/a?token=***,"[""é""]"']
    assert [(item["@n"], item["url"]) for item in json.loads(items_json(items))] == [
        (-1, "/a?token=***"),
        ("Infinity", "?"),
    ]
