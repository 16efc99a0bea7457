"""Small scrapers, and pages for them to read."""

from textwrap import dedent, indent

from analysis.items.output import ScraperRequest
from monitor.scrapers.scraper import ScraperInput, ScraperKind, ScraperResponse

URL = "https://shop.example/tea"
# Each kind calls `read(html, url)` in reader.py.
ADAPTERS = {
    ScraperKind.COMMAND: """
        import json, os, sys
        out, sys.stdout = sys.stdout, sys.stderr
        from reader import read
        for item in read(sys.stdin.read(), os.environ["DOMDRIFT_URL"]):
            print(json.dumps(item), file=out)
    """,
}


def page(body="<p>thé</p>", url=URL, content_type="text/html; charset=utf-8"):
    body = body if isinstance(body, bytes) else body.encode()
    return ScraperInput(ScraperResponse(ScraperRequest(url), body, content_type))


def write_reader(source, code):
    head = "import os, subprocess, sys, time\nseen = []\ndef read(html, url):\n"
    (source / "reader.py").write_text(head + indent(dedent(code), "    "))
