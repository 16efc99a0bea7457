"""What every kind of scraper must do in the runner."""

import os
from dataclasses import replace

from analysis.items.output import FailureKind
from monitor.scrapers.scraper_runner import Runner
from monitor.scrapers.source_folder import look_at
from tests.monitor.scrapers.readers import URL, output_of, page, write_reader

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
    scraper = replace(scraper, env=("GIVEN",))
    with Runner(scraper, look_at(scraper)) as runner:
        for body, (kind, words) in expected.items():
            failure = runner.replay(scraper, page(body)).output.failure
            assert (failure.kind, words in failure.message) == (kind, True), failure
            if body == "raise":
                assert str(failure.place) == "reader.py:6"
            output = runner.replay(scraper, page()).output
            assert output.failure is None
            assert output.items == [{"html": "<p>thé</p>", "url": URL, "runs": 1, "given": "yes", "kept": None}]
    assert not list(source.rglob("__pycache__"))


def test_a_hang_is_ended_with_all_that_it_started(scraper, source):
    os.mkfifo(fifo := source.parent / "held")
    started = f"subprocess.Popen(['sleep', '600'], stdout=open('{fifo}', 'w'), start_new_session=True)"
    write_reader(source, f"{started}\nwhile True: time.sleep(9)")
    held = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    scraper = replace(scraper, timeout=0.5, writable=(fifo,))
    with Runner(scraper, look_at(scraper)) as runner:
        failure = runner.replay(scraper, page()).output.failure
        os.set_blocking(held, True)
        assert os.read(held, 1) == b""  # It returns once no process has the other end.
    os.close(held)
    assert (failure.kind, failure.message) == (FailureKind.LIMIT, "it took longer than its timeout (0.5 s)")


def test_an_edit_is_seen_though_it_keeps_the_files_size_and_time(scraper, source):
    for number in (1, 2):
        write_reader(source, f"return [{{'n': {number}}}]")
        os.utime(source / "reader.py", (0, 0))
        assert output_of(scraper, page()).items == [{"n": number}]


def test_what_cannot_be_started_is_the_wrappers_own_fault(scraper, source):
    (source / "reader.py").write_text("import no_such_library\n")
    failure = output_of(scraper, page()).failure
    assert (failure.kind, str(failure.place)) == (FailureKind.SETUP, "reader.py:1")
    assert "no_such_library" in failure.message
    failure = output_of(replace(scraper, python=source / "gone", target="./gone"), page()).failure
    assert (failure.kind, "gone" in failure.message) == (FailureKind.SETUP, True)
