"""What every kind of scraper must do in the runner."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from textwrap import dedent, indent

import pytest

from analysis.items.output import FailureKind, ScraperRequest
from monitor.scrapers.runner_pool import run_scraper
from monitor.scrapers.runner_process import Runner
from monitor.scrapers.scraper import Scraper, ScraperInput, ScraperKind, ScraperResponse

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


@pytest.fixture(params=[ScraperKind.CALL, ScraperKind.COMMAND])
def scraper(request, source):
    kind = request.param
    if kind is ScraperKind.CALL:
        return Scraper(kind, "reader:read", source, Path(sys.executable))
    (source / "adapter.py").write_text(dedent(ADAPTERS[kind]))
    return Scraper(kind, f"{sys.executable} -S adapter.py", source)


MISBEHAVING = """
    if html == "raise":
        None.text
    if html == "exit":
        os._exit(7)
    if html == "memory":
        bytearray(4_000_000_000)
    while html == "flood":
        yield {"text": "x" * 1_000_000}
    if html == "words":
        yield "tea"
    print("noise")
    seen.append(url)
    yield {"html": html, "url": url, "runs": len(seen), "given": os.getenv("GIVEN"), "kept": os.getenv("KEPT")}
"""


def test_each_failure_costs_only_its_own_run(scraper, source, monkeypatch):
    monkeypatch.setenv("GIVEN", "yes")
    monkeypatch.setenv("KEPT", "a secret")
    write_reader(source, MISBEHAVING)
    expected = {
        "raise": (FailureKind.EXCEPTION, "AttributeError: 'NoneType' object has no attribute 'text'"),
        "exit": (FailureKind.EXCEPTION, "status 7"),
        "memory": (FailureKind.LIMIT, "memory (2,048 MB)"),
        "flood": (FailureKind.LIMIT, "32 MB"),
        "words": (FailureKind.OUTPUT, "type str"),
    }
    with Runner(replace(scraper, env=("GIVEN",))) as runner:
        for body, (kind, words) in expected.items():
            failure = runner.run(page(body)).failure
            assert (failure.kind, words in failure.message) == (kind, True), failure
            if body == "raise":
                assert str(failure.place) == "reader.py:6"
            output = runner.run(page())
            assert output.failure is None
            assert output.items == [{"html": "<p>thé</p>", "url": URL, "runs": 1, "given": "yes", "kept": None}]
    assert not list(source.rglob("__pycache__"))


def test_a_hang_is_ended_with_all_that_it_started(scraper, source):
    os.mkfifo(source / "held")
    write_reader(source, "subprocess.Popen(['sleep', '600'], stdout=open('held', 'w'))\nwhile True: time.sleep(9)")
    held = os.open(source / "held", os.O_RDONLY | os.O_NONBLOCK)
    with Runner(replace(scraper, timeout=0.5)) as runner:
        failure = runner.run(page()).failure
        os.set_blocking(held, True)
        assert os.read(held, 1) == b""  # It returns once no process has the other end.
    os.close(held)
    assert (failure.kind, failure.message) == (FailureKind.LIMIT, "it took longer than its timeout (0.5 s)")


def test_an_edit_is_seen_though_it_keeps_the_files_size_and_time(scraper, source):
    with Runner(scraper) as runner:
        for number in (1, 2):
            write_reader(source, f"return [{{'n': {number}}}]")
            os.utime(source / "reader.py", (0, 0))
            runner.reload()
            assert runner.run(page()).items == run_scraper(scraper, page()).items == [{"n": number}]


def test_what_cannot_be_started_is_the_wrappers_own_fault(scraper, source):
    (source / "reader.py").write_text("import no_such_library\n")
    failure = run_scraper(scraper, page()).failure
    assert (failure.kind, str(failure.place)) == (FailureKind.SETUP, "reader.py:1")
    assert "no_such_library" in failure.message
    for gone in (replace(scraper, source=source / "gone"), replace(scraper, python=source / "gone", target="./gone")):
        failure = run_scraper(gone, page()).failure
        assert (failure.kind, "gone" in failure.message) == (FailureKind.SETUP, True)
