"""Small scrapers, and pages for them to read."""

from datetime import UTC, datetime
from textwrap import dedent, indent

from analysis.items.output import ScraperRequest
from analysis.items.recording import Recording, page_answer
from monitor.scrapers.recorded_answers import RecordedAnswers, Replay
from monitor.scrapers.runner_pool import run_scraper
from monitor.scrapers.scraper import ScraperKind
from monitor.scrapers.source_folder import look_at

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
    return Replay(Recording(datetime.now(UTC), page=page_answer(ScraperRequest(url), body, content_type)))


def output_of(scraper, replay):
    return run_scraper(scraper, look_at(scraper), RecordedAnswers(replay)).output


def write_reader(source, code):
    head = "import os, subprocess, sys, time\nseen = []\ndef read(html, url):\n"
    (source / "reader.py").write_text(head + indent(dedent(code), "    "))
