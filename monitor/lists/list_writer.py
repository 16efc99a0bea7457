"""Writes the pages as a list that reads back the same."""

import csv
import json
import re
from collections.abc import Iterable
from typing import TextIO

import yaml

from monitor.lists.cells import LABELS, to_cell, to_text
from monitor.lists.entries import FIELDS, OPTION_FIELDS
from snapshots.tables.pages import DEFAULT_OPTIONS, Page

_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def write_list(pages: Iterable[Page], form: str, out: TextIO) -> None:
    records = (_record(page) if form == "csv" else _with_exact_labels(_record(page)) for page in pages)
    if form == "json":
        out.write("[\n" + ",\n".join(f"  {json.dumps(record)}" for record in records) + "\n]\n")
    elif form == "yaml":
        for record in records:
            out.write(yaml.dump([record], Dumper=_DUMPER, sort_keys=False, allow_unicode=True, width=10_000))
    else:
        # Every cell is quoted, so that a spreadsheet that splits at semicolons finds no formula inside one.
        writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_ALL)
        writer.writerow(FIELDS)
        writer.writerows([_cell(name, record.get(name)) for name in FIELDS] for record in records)


def _record(page: Page) -> dict[str, object]:
    options = vars(page.options)
    own = {"url": page.url, "name": page.name, "site": page.site, "tags": list(page.tags), "rank": page.rank}
    chosen = {name: options[name] for name in OPTION_FIELDS if options[name] != DEFAULT_OPTIONS[name]}
    # These are said outright where a reader would infer the opposite.
    if page.options.body:
        chosen["method"] = page.options.method
    if page.options.wait_for or page.options.login_state:
        chosen["browser"] = page.options.browser
    return own | {"state": page.state.value} | chosen


def _with_exact_labels(record: dict[str, object]) -> dict[str, object]:
    return record | {name: to_text(str(record[name])) for name in LABELS if name in record}


def _cell(name: str, value: object) -> str:
    if name == "tags" and isinstance(value, list) and all(re.fullmatch(r"\w[\w .:/-]*", tag) for tag in value):
        return ", ".join(value)
    return to_cell(value)
