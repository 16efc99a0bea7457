import csv
from itertools import combinations

import pytest
from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from pypdf import PdfReader

from analysis.base.errors import DomdriftError, InputError
from reports.data import contents
from reports.data.contents import gather
from reports.data.pages_csv import pages_csv
from reports.data.site_summary import sites_of
from reports.pdf.page_sheet import page_sheet
from reports.pdf.page_table import list_sheets
from reports.pdf.report import write_report
from reports.pdf.sites_sheet import sites_sheet
from reports.pdf.summary_sheet import summary_sheet
from snapshots.tables.pages import State
from tests.reports.histories import SINCE, UNTIL, add_history

# A UserWarning is how matplotlib tells of a missing glyph.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::UserWarning")]

AWKWARD_NAMES = ("中文新闻网站首页", r"$5 or $\frac{ deals", "long/" * 110 + "end", "=1+1 ไทย\nnext")


def report(store, out, tag=None):
    """The text of each sheet."""
    return [
        sheet.extract_text() for sheet in PdfReader(write_report(store, out, gather(store, SINCE, UNTIL, tag))).pages
    ]


@rc_context({"text.hinting": "no_hinting"})  # As in the PDF and the PNGs.
def assert_legible(sheet):
    renderer = FigureCanvasAgg(sheet.figure).get_renderer()
    placed = [(text.get_text(), text.get_window_extent(renderer)) for text in sheet.figure.texts if text.get_text()]
    assert len(placed) > 1
    placed += [("a legend", legend.get_window_extent(renderer)) for legend in sheet.figure.legends]
    for text, box in placed:
        assert sheet.figure.bbox.contains(*box.min) and sheet.figure.bbox.contains(*box.max), text
    for (one, box), (other, other_box) in combinations(placed, 2):
        assert not box.padded(-1).overlaps(other_box.padded(-1)), (one, other)


def test_a_week_of_each_kind_of_page(home, tmp_path):
    with home.store.write() as db:
        add_history(db, "calm", "f..M......c..", rank=900)
        add_history(db, "tweaked", "f.......m..m", share=0.2, rank=3)
        add_history(db, "redesigned", "f........M.", share=0.6)
        add_history(db, "dead", "xxx")
    summary, across, *sheets, others = report(home.store, tmp_path / "out")

    assert "2 pages changed (1 major) · 1 failing · 1 quiet" in summary
    order = ["What changed most", "redesigned", "tweaked", "What is failing", "dead", "What was quiet", "calm"]
    assert sorted(order, key=summary.index) == order
    assert all(title in across for title in ("Node kinds", "tree size", "1 / ln(rank + 1)", "Mean matched share"))
    assert all(words in sheets[0] for words in ("redesigned", "(a)", "(b)", "(c)", "(d)", "range of this report"))
    assert "dead" in others
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        *("report.pdf", "pages.csv", "summary.png", "across-sites.png"),
        *("page-1-calm.png", "page-2-tweaked.png", "page-3-redesigned.png"),
    }


def test_no_pages(home, tmp_path):
    (summary,) = report(home.store, tmp_path)
    assert "No pages are watched" in summary


def test_one_capture(home, tmp_path):
    with home.store.write() as db:
        add_history(db, "new", "f")
    summary, across, sheet = report(home.store, tmp_path)
    assert "nothing to compare yet" in summary and "No change" not in summary
    assert "No site has two captures" in across
    assert "only one good capture" in sheet


def test_statuses_and_tags(store):
    stories = {
        "quiet": "fM.......",
        "failing": "f..mx",
        "recovered": "f.xx.",
        "minor change": "f.m.",
        "major change": "f.mM",
        "first capture": "f",
        "not analysed": "f.?",
        "not checked": "f.m" + " " * 7,
    }
    with store.write() as db:
        for status, story in stories.items():
            add_history(db, status, story, tags=("chosen",))
        add_history(db, "removed", "fm", tags=("chosen",), state=State.REMOVED)
        add_history(db, "untagged", "fm")
    found = {digest.page.name: digest.status for digest in gather(store, SINCE, UNTIL, "chosen").digests}
    assert found == {status: status for status in stories}


def test_site_means_count_each_page_once_and_skip_first_captures(home):
    with home.store.write() as db:
        add_history(db, "a", "fm", share=0.5, site="one", rank=9)
        add_history(db, "b", "f.x....", site="one")
    (site,) = sites_of(gather(home.store, SINCE, UNTIL, None).digests)
    assert (site.shares["strict"], site.changes) == (0.75, 1.5)
    assert site.popularity == pytest.approx(0.4343, abs=1e-4)


def test_a_thousand_pages_stay_short(home):
    with home.store.write() as db:
        for number in range(1000):
            story = ("f.", "fm", "fM", "fx", "")[number % 5]
            add_history(db, f"page-{number}", story, share=0.5 + number / 2500, nodes=50 + number, rank=number + 1)
    gathered = gather(home.store, SINCE, UNTIL, None)
    statuses = [digest.status for digest in gathered.detailed]
    assert statuses == ["major change"] * 15 + ["failing"] * 5
    *_, last = tables = list(list_sheets(gathered.rest))
    assert len(tables) == 2 and last.figure.texts[-1].get_text() == "and 864 more, in pages.csv"
    assert len(pages_csv(gathered.digests, {}).splitlines()) == 1001
    assert_legible(summary_sheet(gathered))
    assert_legible(sites_sheet(sites_of(gathered.digests)))


def test_awkward_names(home, tmp_path, monkeypatch):
    with home.store.write() as db:
        for number, name in enumerate(AWKWARD_NAMES):
            add_history(db, name, "f.......xM.", rank=number + 1)
    gathered = gather(home.store, SINCE, UNTIL, None)
    assert_legible(summary_sheet(gathered))
    assert_legible(sites_sheet(sites_of(gathered.digests)))
    assert_legible(page_sheet(home.store, max(gathered.digests, key=lambda d: len(d.page.name)), SINCE, UNTIL))

    monkeypatch.setattr(contents, "_ALL_IN_DETAIL", 0)
    monkeypatch.setattr(contents, "_IN_DETAIL_OF_MANY", 1)
    summary = report(home.store, tmp_path)[0]
    assert AWKWARD_NAMES[1] in summary and "/end" in summary
    with (tmp_path / "pages.csv").open(encoding="utf-8-sig") as file:
        assert {row["page"] for row in csv.DictReader(file)} == {*AWKWARD_NAMES[:3], "'=1+1 ไทย next"}


def test_writing_again_removes_only_its_own_stale_pictures(home, tmp_path):
    with home.store.write() as db:
        add_history(db, "page", "f.")
    report(home.store, tmp_path)
    (tmp_path / "kept.png").write_bytes((tmp_path / "page-1-page.png").read_bytes())
    assert "No page has this tag" in report(home.store, tmp_path, tag="other")[0]
    assert {path.name for path in tmp_path.glob("*.png")} == {"summary.png", "kept.png"}


@pytest.mark.parametrize("name", ["pages.csv", "report.pdf", "summary.png"])
def test_a_users_file_under_a_reports_name_is_not_replaced(home, tmp_path, name):
    (tmp_path / name).write_text("url,name\nhttps://example.org/,mine\n")
    with pytest.raises(InputError, match=f"{name} is not from a report"):
        write_report(home.store, tmp_path, gather(home.store, SINCE, UNTIL, None))
    assert (tmp_path / name).read_text().endswith("mine\n")


def test_bad_range_or_folder(home, tmp_path):
    with pytest.raises(InputError, match="ends before it starts"):
        gather(home.store, UNTIL, SINCE, None)
    (tmp_path / "file").touch()
    with pytest.raises(DomdriftError, match="could not be written"):
        write_report(home.store, tmp_path / "file", gather(home.store, SINCE, UNTIL, None))
