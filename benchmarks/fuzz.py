"""Feeds mangled input to the readers and the analysis. Anything but a result or an InputError is printed as a finding.

python benchmarks/fuzz.py [SECONDS_FOR_EACH] [SEED]
"""

import gzip
import io
import random
import re
import sys
import tempfile
import time
import traceback
import zipfile
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from openpyxl import Workbook

from analysis.base.codec import from_msgpack, to_msgpack
from analysis.base.errors import InputError
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.detection.assessment import assess
from analysis.detection.comparison import compare
from analysis.detection.page_state import PageState
from analysis.extraction.document import Document, absolute_paths
from analysis.selector_files.field_repair import repair_selectors
from monitor.config.settings import load_settings
from monitor.demo.api import ferries
from monitor.demo.sites import SITES
from monitor.lists.format_detection import read_sheet
from monitor.lists.page_drafts import Trust, draft_of
from monitor.pages.watchlist import check_page
from monitor.wrappers.field_files import load_selectors, with_field
from reports.diffs.change_tree import change_tree
from reports.diffs.comparison_html import comparison_page
from reports.diffs.side_by_side import facing_rows

PIECES = [
    *(
        b"\0",
        b"\xff\xfe",
        b"\xef\xbb\xbf",
        b"\r",
        b"\n",
        b"\t",
        b'"',
        b"'",
        b"[",
        b"]",
        b"{",
        b"}",
        b"=",
        b":",
        b"#",
        b",",
    ),
    *(
        b"9" * 30,
        b"-1",
        b"1e999",
        b"nan",
        b"true",
        b"${X}",
        b"&a",
        b"*a",
        b"!!set",
        b"@",
        b"//",
        b"%",
        b"\\",
        b"\\ud800",
    ),
    *(
        "é价\u202e".encode(),
        b"<frameset>",
        b"<svg>",
        b"<math>",
        b"<table>",
        b"</body>",
        b"<template>",
        b"<main>",
        b"<!--",
    ),
    *(
        b"<select>",
        b"<a:b c='",
        b"<plaintext>",
        b"</div>" * 5,
        b"<div>" * 600,
        b"::text",
        b"/@x",
        b"|",
        b"(",
        b")",
        b"*",
    ),
]
SETTINGS = re.sub(rb"(?m)^# (\w+ = )", rb"\1", files("monitor").joinpath("domdrift.toml").read_bytes())
SETTINGS += b'\n[[alerts.routes]]\ntags = ["a"]\nurls = ["json://example.org/"]\n'
LIST = b"# shops\nhttps://example.org/a?b=c#d\nme:pw@example.net:8080/x\nhttp://[::1]/\n"
SITEMAP = b"<urlset><url><loc>example.org/?a&amp;b</loc></url><url><loc><![CDATA[a.example]]></loc></url></urlset>"
LISTS = [
    LIST,
    SITEMAP,
    b'sep=;\nShops\nURL;name;rank;tags;headers\nexample.org;"a;b";5;x, y;"{""A"": ""b""}"\n',
    b"1,example.org\n2,example.net\n",
    b'{"pages": [{"url": "example.org", "cookies": {"a": "b"}, "robots": false, "ignore": ["p"]}, "a.example"]}',
    b"pages:\n- &a {url: example.org, schedule: 6h, login_state: ~/a}\n- <<: *a\n  tags: [b]\n  region: main\n",
    b'<!DOCTYPE NETSCAPE-Bookmark-file-1><DL><H3>a</H3><DL><DT><A HREF="http://example.org" TAGS="b">c</A></DL></DL>',
]
WRAPPER = b"version: 1\npages: [a]\nfields:\n  a: 'p::text' # c\n"
WRAPPER += b"  b:\n    selector: //li\n    regex: (a)\n    fields: {c: b}\n"
ITEM = b'<item id="1"><title><![CDATA[a & b]]></title><g:price>4</g:price><x xml:lang="en"/></item>'
DATA = [
    ferries(3).encode(),
    b'{"a": {"b": [[1], {"2025-01-01": null}]}}\n{"a": true}',
    b'<?xml version="1.0"?><!DOCTYPE r [<!ENTITY a "b">]><r xmlns="urn:r" xmlns:g="urn:g">&a;' + ITEM * 3 + b"</r>",
]
SELECTORS = [b"a::attr(href)", b"li", b"//h1/text()", b"(//a)[2]/@href", b"main p ::text", b"xpath:string(//td)", b"*"]


def mangled(rng, data, most=4):
    for _ in range(rng.randint(1, most)):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 0, 1, 5, rng.randrange(len(data) // 3 + 1)])
        other = rng.randrange(len(data) + 1)
        data = (
            data[:start]
            + rng.choice([b"", rng.choice(PIECES), rng.choice(PIECES), data[other : other + 900]])
            + data[end:]
        )
    return data


def two_pages(rng):
    site = rng.choice(SITES)
    old = site.page(rng.randrange(150)).encode()[: rng.choice([30, 3_000, 9_000, 9_000])]
    return PageInput(mangled(rng, old), 1), PageInput(mangled(rng, old, 8), 2)


def reading(reader, seed):
    def read(rng, file):
        file.write_bytes(mangled(rng, seed))
        reader(file)

    return read


def mangled_workbook(rng):
    book, whole, damaged = Workbook(), io.BytesIO(), io.BytesIO()
    for row in (["url", "rank"], ["example.org", 5]):
        book.active.append(row)
    book.save(whole)
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(damaged, "w") as target:
        chosen = rng.choice(source.namelist())
        for name in source.namelist():
            target.writestr(name, mangled(rng, source.read(name)) if name == chosen else source.read(name))
    return damaged.getvalue()


def listing(rng, _):
    """It stops short of an index's sitemaps, so nothing is fetched."""
    seed = rng.choice([*LISTS, gzip.compress(SITEMAP, mtime=0)])
    data = mangled_workbook(rng) if rng.random() < 0.01 else mangled(rng, seed)
    for entry in read_sheet(data, rng.choice(["", "", "a.csv", "a.yaml"])).entries:
        with suppress(InputError):
            check_page(draft_of(entry.values, Trust()))


def editing(file):
    load_selectors(file)
    with_field(file.read_text(errors="replace"), file, "b.c", {"selector": "i"})


def comparing(rng, _):
    old, new = two_pages(rng)
    analysis_options = AnalysisOptions(region=rng.choice([None, None, "li, p"]), ignore=rng.choice([(), ("a",)]))
    comparison, alignment = compare(old, new, analysis_options)
    change_tree(alignment, None)
    comparison_page(comparison, facing_rows(alignment), "old", "new").encode()
    from_msgpack(
        PageState, to_msgpack(replace(assess(new, None, None, PageState(), analysis_options)[1], packed_trees={}))
    )


def repairing(rng, _):
    (old, new), engine = two_pages(rng), rng.choice(["parsel", "html5"])
    paths = absolute_paths([rng.choice(Document(old.body, engine).model.elements)])
    repair_selectors(old, new, [*paths, rng.choice(SELECTORS).decode()], engine)
    repair_selectors(old, new, [mangled(rng, rng.choice(SELECTORS), 1).decode(errors="replace")], engine)


def reading_data(rng, _):
    seed = rng.choice(DATA)
    old, new = (PageInput(mangled(rng, seed, 2) if rng.random() < chance else seed, 1) for chance in (0.3, 1))
    options = AnalysisOptions(region=rng.choice([None, None, "sailings", "//item"]), ignore=rng.choice([(), ("a.b",)]))
    comparison, alignment = compare(old, new, options)
    comparison_page(comparison, facing_rows(alignment), "old", "new").encode()
    state = assess(old, None, None, PageState(), options)[1]
    from_msgpack(
        PageState,
        to_msgpack(replace(assess(new, old if state.first_id else None, old, state, options)[1], packed_trees={})),
    )
    repair_selectors(old, new, [rng.choice(["sailings[].price", "[].a", "//item/g:price/text()", "//@id"])], "parsel")


TARGETS = {
    "settings": reading(load_settings, SETTINGS),
    "list": listing,
    "wrapper file": reading(editing, WRAPPER),
    "comparison": comparing,
    "repair": repairing,
    "JSON and XML": reading_data,
}


def main(seconds=60, seed=0):
    findings = set()
    with tempfile.TemporaryDirectory() as folder:
        for name, target in TARGETS.items():
            runs, end = 0, time.process_time() + seconds
            while time.process_time() < end:
                runs += 1
                try:
                    target(random.Random(f"{seed} {name} {runs}"), Path(folder) / "input")
                except InputError:
                    pass
                except Exception as error:  # noqa: BLE001 - these are what is sought
                    frames = traceback.extract_tb(error.__traceback__)
                    ours = [frame for frame in frames if "site-packages" not in frame.filename][-1]
                    if (place := (type(error), ours.filename, ours.lineno)) not in findings:
                        findings.add(place)
                        print(f"{name}, run {runs}: {error!r:.150} at {ours.filename}:{ours.lineno}")
            print(f"{name}: {runs:,} inputs")
    return bool(findings)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
