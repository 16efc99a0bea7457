import gzip
import sqlite3
from contextlib import closing

import pytest

import domdrift
from analysis.base.errors import InputError
from analysis.base.times import format_time
from monitor.importers.dated_names import times_in


def listing(items):
    return b"<p>\xff\r\n</p><ul>" + b"<li>x" * items + b"</ul>"


@pytest.fixture
def imported(cli, home, tmp_path):
    folder = tmp_path / "saved"
    folder.mkdir()
    (folder / "20250102T030405Z.html").write_bytes(listing(2))
    (folder / "shop-2025-01-04.html.gz").write_bytes(gzip.compress(listing(4)))
    (folder / "5 Jan 2025.htm").write_bytes(listing(4))
    (folder / "notes.html").write_text("no date")
    assert "no date in its name" in cli("import", "folder", folder, "--url=example.org", "--name=shop").stderr
    return folder


def test_import_repeats_safely_and_slots_older_files_in(cli, imported):
    (imported / "2025-01-01.html").write_bytes(listing(1))
    assert "1 new capture" in cli("import", "folder", imported, "--url=example.org").stderr
    rows = cli.json("series", "shop")
    assert [row["verdict"] for row in rows] == ["first", "minor", "minor", "unchanged"]
    assert [row["flexible_cumulative"] for row in rows] == [6, 6, 6, 6]
    assert rows[1]["captured_at"] == "2025-01-02T03:04:05Z"


def test_import_under_another_name_is_refused(cli, imported):
    assert "watched as 'shop'" in cli("import", "folder", imported, "--url=example.org", "--name=b", status=2).stderr


def test_the_cumulative_comparison_from_another_date(cli, imported):
    assert [row["strict_cumulative"] for row in cli.json("series", "shop", "--baseline=2025-01-04")] == [None, 9, 9]


def test_cat_gives_the_exact_bytes(cli, imported):
    assert cli("cat", "shop", "--at=2025-01-03").stdout_bytes == listing(2)
    assert cli("cat", "https://example.org/").stdout_bytes == listing(4)
    assert "Its first is from" in cli("cat", "shop", "--at=2024-01-01", status=2).stderr


def test_diff_takes_captures_ids_and_files(cli, imported):
    for old in ("shop@2025-01-02", "1", imported / "20250102T030405Z.html"):
        record = cli.json("diff", old, "shop@2025-01-04")
        assert (record["verdict"], record["strict_matched"], record["flexible_matched"]) == ("minor", 5, 7)
    assert "not a file" in cli("diff", "nothing.html", "shop", status=2).stderr


def test_diff_of_files_needs_no_home(cli, tmp_path):
    (tmp_path / "a.html").write_text("<p>a")
    assert "unchanged" in cli("diff", tmp_path / "a.html", tmp_path / "a.html").stdout
    assert not (tmp_path / "home").exists()


def test_verify_names_the_damaged_captures(cli, home, imported):
    assert cli.json("verify") == []
    with closing(sqlite3.connect(home.store.file)) as db, db:
        db.execute("UPDATE bodies SET frame = x'00' WHERE id = 2")
    assert [row["capture_id"] for row in cli.json("verify", status=1)] == [2, 3]
    assert "damaged" in cli("cat", "shop", status=3).stderr


@pytest.mark.slow
def test_report_for_a_range(cli, imported, tmp_path):
    said = cli("report", "--since=2025-01-01", "--until=2025-01-31", "--out", tmp_path / "out").stdout
    assert said.strip() == str(tmp_path / "out" / "report.pdf")
    assert list((tmp_path / "out").glob("page-*.png"))


def test_the_python_api(home, imported):
    frame = domdrift.series("shop", home=home.path)
    assert frame["structure_nodes"].tolist() == [7, 9, 9]
    assert domdrift.compare(imported / "5 Jan 2025.htm", listing(4)).verdict is domdrift.Verdict.UNCHANGED
    with pytest.raises(domdrift.InputError):
        domdrift.series("other", home=home.path)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("20250311003648.html", "2025-03-11T00:36:48Z"),
        ("page_2025_3_1.html", "2025-03-01T00:00:00Z"),
        ("2025-03-11T10:00:00+02:00.html", "2025-03-11T08:00:00Z"),
        ("March 11, 2025.html", "2025-03-11T00:00:00Z"),
        ("25.03.2025.html", "2025-03-25T00:00:00Z"),
    ],
)
def test_ordinary_dates(name, expected):
    assert format_time(times_in([name])[name]) == expected


def test_an_ambiguous_date_is_settled_by_its_neighbours_or_refused():
    assert times_in(["01-02-2025.html", "13-02-2025.html"])["01-02-2025.html"].month == 2
    with pytest.raises(InputError, match="day or the month"):
        times_in(["01-02-2025.html"])
