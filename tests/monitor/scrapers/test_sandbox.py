"""A scraper works as in its real folder, and changes nothing real."""

import os
import pickle
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from analysis.items.output import FailureKind
from monitor.scrapers.sandbox import kernel_rules, source_copy
from monitor.scrapers.sandbox.sandbox import sandbox_gaps
from monitor.scrapers.sandbox.scratch_folders import ScratchFolder, remove_abandoned_folders
from monitor.scrapers.source_folder import look_at
from tests.monitor.scrapers.conftest import write
from tests.monitor.scrapers.readers import output_of, page, write_reader

needs_landlock = pytest.mark.skipif(kernel_rules.landlock_version() < 3, reason="the kernel has no Landlock")

WRITER = """
    import sqlite3
    def insert(file):
        with sqlite3.connect(file) as db:
            db.execute("insert into prices values (1)")
    ways = {
        "open": lambda folder: open(folder + "products.csv", "w").write("gone"),
        "sqlite": lambda folder: insert(folder + "prices.db"),
        "child": lambda folder: subprocess.run(f"echo gone > {folder}products.csv", shell=True, check=True),
        "new": lambda folder: os.makedirs(folder + "out/today"),
        "remove": lambda folder: os.remove(folder + "notes/old.txt"),
    }
    done = {"before": open("products.csv").read(), "files": sorted(os.listdir(".") + os.listdir("notes"))}
    for name, way in ways.items():
        try:
            way(html)
            done[name] = True
        except Exception:
            done[name] = False
    yield done
"""


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def stocked(source):
    write(source, {"products.csv": "5000 rows", "notes/old.txt": "old"})
    write_reader(source, WRITER)
    with closing(sqlite3.connect(source / "prices.db")) as db:
        db.execute("create table prices (price)")
    return source


@pytest.mark.parametrize("has_landlock", [True, False])
def test_it_can_write_in_its_folder_and_each_run_starts_clean(scraper, stocked, has_landlock, monkeypatch):
    if not has_landlock:
        monkeypatch.setattr(kernel_rules, "landlock_version", lambda: 0)
        assert "no Landlock" in sandbox_gaps()[0]
    before = files_in(stocked)
    first, second = (output_of(scraper, page("./")).items[0] for _ in range(2))
    assert first == second
    assert first["before"] == "5000 rows"
    assert all(first[way] for way in ("open", "sqlite", "child", "new", "remove"))
    assert files_in(stocked) == before


@needs_landlock
def test_no_way_of_writing_reaches_a_real_file_unless_it_is_writable(scraper, stocked):
    before = files_in(stocked)
    done = output_of(scraper, page(f"{stocked}/")).items[0]
    assert not any(done[way] for way in ("open", "sqlite", "child", "new", "remove"))
    assert files_in(stocked) == before
    allowed = replace(scraper, writable=(stocked / "notes",))
    digest = look_at(allowed).digest
    assert output_of(allowed, page("./")).items[0]["remove"]
    assert files_in(stocked) == {path: kept for path, kept in before.items() if path.name != "old.txt"}
    assert look_at(allowed).digest == digest


@pytest.mark.parametrize("has_landlock", [pytest.param(True, marks=needs_landlock), False])
def test_data_that_is_too_large_to_copy_is_never_written(scraper, stocked, has_landlock, monkeypatch):
    monkeypatch.setattr(source_copy, "_LARGEST_COPIED", 5_000)
    if not has_landlock:
        monkeypatch.setattr(kernel_rules, "landlock_version", lambda: 0)
    before = files_in(stocked)
    done = output_of(scraper, page("./")).items[0]
    assert ("prices.db" in done["files"], done["sqlite"]) == (has_landlock, False)
    assert files_in(stocked) == before


@needs_landlock
@pytest.mark.parametrize("home_name", ["home", "source/home"])
def test_it_reads_what_lies_around_it_but_not_the_home(scraper, source, home_name):
    write(source.parent, {f"{home_name}/web-token": "made-up", "common/rates.txt": "7"})
    write_reader(source, "yield {'read': open(html).read()}")
    scraper = replace(scraper, home=source.parent / home_name)
    assert output_of(scraper, page("../common/rates.txt")).items == [{"read": "7"}]
    for path in (scraper.home / "web-token", f"../{home_name}/web-token"):
        assert output_of(scraper, page(str(path))).items == []
    (later := scraper.home.parent / "later.txt").write_text("8")
    assert output_of(scraper, page(str(later))).items == [{"read": "8"}]


@needs_landlock
def test_a_refused_write_is_named_with_its_real_path(scraper, source):
    write(source.parent, {"out/keep.txt": ""})
    write_reader(source, "yield open(os.path.abspath('../out/items.json'), 'w')")
    failure = output_of(scraper, page()).failure
    assert failure.kind is FailureKind.WRITE
    assert f"'{source.parent}/out/items.json'" in failure.message


def test_what_the_import_wrote_is_there_for_every_run(scraper, source):
    (source / "reader.py").write_text(
        "import os\nos.makedirs('out')\nopen('out/seen', 'w').close()\n"
        "def read(html, url):\n    with open('out/seen', 'r+') as seen:\n"
        "        yield {'seen': seen.read(), 'files': os.listdir('out')}\n"
        "        seen.write(html)\n    open('out/new', 'w').close()\n"
    )
    for body in ("", "", "tea", ""):
        assert output_of(scraper, page(body)).items == [{"seen": "", "files": ["seen"]}]


@pytest.mark.skipif(not kernel_rules.can_refuse_connections(), reason="the kernel has no seccomp")
@pytest.mark.parametrize("family", ["AF_INET", "AF_UNIX"])
def test_a_child_process_connects_only_with_the_network_allowed(scraper, source, family, monkeypatch):
    monkeypatch.chdir(source.parent)
    with socket.socket(getattr(socket, family)) as server:
        server.bind(("127.0.0.1", 0) if family == "AF_INET" else f"\0domdrift-test-{os.getpid()}")
        server.listen()
        connect = f"import socket; socket.socket(socket.{family}).connect({server.getsockname()!r})"
        write_reader(source, f"yield {{'status': subprocess.run([sys.executable, '-c', {connect!r}]).returncode}}")
        assert output_of(scraper, page()).items == [{"status": 1}]
        assert output_of(replace(scraper, network=True), page()).items == [{"status": 0}]


def test_after_a_kill_no_scraper_runs_on_and_its_copy_is_removed(scraper, source, tmp_path, monkeypatch):
    os.mkfifo(fifo := tmp_path / "held")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    write_reader(source, f"held = open('{fifo}', 'w')\nprint(1, file=held, flush=True)\nwhile True: time.sleep(9)")
    scraper = replace(scraper, writable=(fifo,))
    daemon = "import pickle, sys; from tests.monitor.scrapers.readers import output_of, page"
    daemon += "; output_of(pickle.load(sys.stdin.buffer), page())"
    variables = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen([sys.executable, "-c", daemon], stdin=subprocess.PIPE, env=variables) as process:
        process.stdin.write(pickle.dumps(scraper))
        process.stdin.close()
        with fifo.open() as held, ScratchFolder() as in_use:
            assert held.readline() == "1\n"
            process.send_signal(signal.SIGKILL)
            assert held.read() == ""  # It returns once no process has the other end.
            process.wait()
            assert len(list(scratch.iterdir())) == 2
            remove_abandoned_folders()
            assert list(scratch.iterdir()) == [in_use.path.parent]
