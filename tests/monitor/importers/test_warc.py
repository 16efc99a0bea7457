import gzip
import io
import os
import shutil
import subprocess
import sys
import zlib
from datetime import UTC, datetime

import brotli
import pytest
import zstandard
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from analysis.base.errors import InputError
from monitor.home import Home
from snapshots.archives.decompression import decoded
from tests.monitor.importers.conftest import shop
from tests.servers.web import Reply

PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstandard.compress}


@pytest.fixture
def wget(tmp_path, site, clock):
    if not shutil.which("wget"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("GNU Wget is not installed")
    clock.moment = datetime.now(UTC)

    def crawl(name, paths, *options):
        command = ["wget", "--no-config", "-q", "--no-proxy", "-t1", "-O", "out", f"--warc-file={name}", "--warc-cdx"]
        # The server closes each connection, and a request that is sent on one as it closes is lost.
        subprocess.run([*command, "--no-http-keep-alive", *options, *map(site.url, paths)], cwd=tmp_path, check=False)
        return next(tmp_path.glob(f"{name}.warc*"))

    return crawl


def write_warc(file, *records):
    """Each is a URL, a day of January, a status, a body and any WARC fields."""
    with file.open("wb") as out:
        writer = WARCWriter(out, gzip=False)
        for url, day, status, body, fields in records:
            http = StatusAndHeaders(f"{status} X", [("Content-Type", "text/html")], protocol="HTTP/1.1")
            kind = "revisit" if "WARC-Profile" in fields else "response"
            dated = {"WARC-Date": f"2025-01-{day:02}T00:00:00Z"} | fields
            record = writer.create_warc_record(url, kind, io.BytesIO(body), len(body), "", dated, http_headers=http)
            writer.write_record(record)
    return file


def test_a_crawl_gives_its_html_pages_decoded_and_through_redirects(cli, site, wget, bodies):
    for coding, pack in PACKERS.items():
        site[f"/{coding}"] = Reply(pack(shop(coding)), headers={"Content-Encoding": coding})
    chunks = b"3\r\n<p>\r\n1\r\na\r\n0\r\n\r\n"
    site["/chunked"] = Reply(chunks, headers={"Transfer-Encoding": "chunked", "Content-Length": None})
    site["/old"], site["/new"] = Reply("", 301, {"Location": "/new"}), shop("moved")
    site["/a.css"] = Reply("p {}", headers={"Content-Type": "text/css"})
    file = wget("crawl", [*(f"/{coding}" for coding in PACKERS), "/chunked", "/old", "/a.css", "/missing"])
    assert "6 new captures of 6 pages." in cli("import", "warc", file).stderr
    found = {page["url"].rpartition("/")[2]: bodies(page["name"]) for page in cli.json("list")}
    assert found == {coding: [shop(coding)] for coding in PACKERS} | {"chunked": [b"<p>a"], "old": [shop("moved")]}
    assert "0 new captures" in cli("import", "warc", file).stderr
    assert "1 new capture of 1 page." in cli("import", "warc", file, "--url", site.url("/a.css")).stderr
    assert "no answer from" in cli("import", "warc", file, "--url", site.url("/other"), status=2).stderr


def test_a_revisit_finds_its_body_in_another_file_or_in_the_store(cli, home, site, wget, bodies):
    site["/"] = shop(1)
    cli("add", site.url(), "--name=shop")
    first = wget("first", ["/"])
    second = wget("second", ["/"], "--warc-dedup=first.cdx", "--no-warc-compression")
    text = second.read_bytes()
    assert b"WARC-Type: revisit" in text
    for hour in (22, 23):  # The two crawls may fall in one second.
        later = b"WARC-Date: " + f"{datetime.now(UTC):%Y-%m-%d}T{hour}:59:59Z".encode()
        lines = [later if line.startswith(b"WARC-Date") else line for line in text.split(b"\r\n")]
        second.with_name(f"{hour}.warc").write_bytes(b"\r\n".join(lines))
    assert "give the earlier file" in cli("import", "warc", second).stderr
    home.clock.sleep(86_400)
    cli("import", "warc", second.with_name("22.warc"), first)
    cli("import", "warc", second.with_name("23.warc"))
    assert bodies("shop") == [shop(1)] * 3


def test_not_modified_failures_and_older_captures_slot_in(cli, home, tmp_path, bodies):
    url, profile = "https://example.org/", "http://netpreserve.org/warc/1.0/revisit/server-not-modified"
    late = [(url, 5, 200, shop(2), {}), (url, 6, 304, b"", {"WARC-Profile": profile}), (url, 7, 503, b"<p>busy", {})]
    cli("import", "warc", write_warc(tmp_path / "b.warc", *late, (url, 8, 200, b"<p", {"WARC-Truncated": "time"})))
    cli("import", "warc", write_warc(tmp_path / "a.warc", (url, 1, 200, shop(1), {})))
    assert bodies("example.org") == [shop(1), shop(2), shop(2), b"<p>busy"]
    assert [row["verdict"] for row in cli.json("series")] == ["first", "content", "unchanged", "outage"]
    assert cli.json("incidents") == []


def test_a_url_in_an_archive_is_never_a_variable(cli, home, tmp_path):
    cli("import", "warc", write_warc(tmp_path / "a.warc", ("https://example.org/?k=${HOME}", 1, 200, shop(1), {})))
    assert cli.json("list")[0]["url"] == "https://example.org/?k=$%7BHOME%7D"


def test_damaged_files(cli, home, tmp_path):
    file = write_warc(tmp_path / "a.warc", *[("https://example.org/", day, 200, shop(day), {}) for day in (1, 2)])
    whole = file.read_bytes()
    file.write_bytes(whole[:-30])
    told = cli("import", "warc", file).stderr
    assert "cut short" in told and "1 new capture" in told
    for content, cause in ((b"", "not a WARC"), (shop(1), "not a WARC"), (gzip.compress(whole), "gunzip")):
        file.write_bytes(content)
        assert cause in cli("import", "warc", file, status=2).stderr


@pytest.mark.parametrize("coding", PACKERS)
def test_decoding_is_bounded_and_notices_a_cut(coding):
    with pytest.raises(InputError, match="max_body"):
        decoded(PACKERS[coding](b"a" * 200_000), coding, 1000)
    with pytest.raises(InputError, match="cannot be undone"):
        decoded(PACKERS[coding](shop(1))[:-6], coding, 1000)


@pytest.mark.parametrize(("name", "since"), [("out.warc.gz", "2025-01-01"), ("out.warc", "2025-03-03T13:00")])
def test_an_export_round_trips_without_secrets(cli, home, site, clock, tmp_path, stored, monkeypatch, name, since):
    monkeypatch.setenv("KEY", "hunter2")
    headers = {"Content-Type": "text/html; charset=latin1", "ETag": "a", "Set-Cookie": "hunter3", "X-Token": "hunter4"}
    answers = [
        Reply(b"<p>\xe9", 200, headers),
        Reply("", 304),
        Reply("<p>gone", 404),
        Reply("", 302, {"Location": "ftp:"}),
    ]
    site["/?k=hunter2"] = list(answers)
    cli("add", site.url("/?k=${KEY}").replace("//", "//me:hunter5@"), "--name=Café", "--header=X-Key: hunter6")
    for failing in (0, 0, 1, 1):
        cli("check", status=failing)
        clock.sleep(3600)
    cli("export", "warc", file := tmp_path / name, "--since", since)
    assert "--force" in cli("export", "warc", file, status=2).stderr
    assert b"hunter" not in (gzip.decompress if name.endswith(".gz") else bytes)(file.read_bytes())
    subprocess.run([sys.executable, "-c", "from warcio.cli import main; main()", "check", file], check=True)
    assert "0 new captures" in cli("import", "warc", file).stderr
    cli("--home", tmp_path / "other", "import", "warc", file)
    with Home(tmp_path / "other") as other:
        ours, theirs = (
            [(c.captured_at, c.status, c.content_type, c.error, body) for c, body in stored("Café", place)]
            for place in (home, other)
        )
    assert theirs == ours[0 if name.endswith(".gz") else 1 :]
