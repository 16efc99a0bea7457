from io import BytesIO

import numpy as np
import pytest
from matplotlib.image import imread

from reports.data.dataframes import series_frame
from reports.data.plot_series import plot_series
from reports.data.timeline import Timeline, in_days
from reports.figures import fonts
from reports.figures.fonts import fit, width_of
from reports.figures.sections import note
from reports.figures.sheet import RIGHT, WIDTH, Sheet
from reports.figures.time_plot import TimeAxis
from reports.messages.phrases import percent
from snapshots.tables import series
from tests.reports.histories import SINCE, UNTIL, add_history


@pytest.fixture
def timeline_of(home):
    def make(story):
        with home.store.write() as db:
            return Timeline(series_frame(series.rows(db, add_history(db, "page", story).id)))

    return make


@pytest.mark.parametrize(
    ("story", "drawn"),
    [("f.x..", "-- --"), ("f...      ...", "---- ---"), ("f...  ...", "-------"), ("f.?", "-- ")],
    ids=["outage", "long pause", "missed weekend", "not analysed"],
)
def test_gaps_break_the_line(timeline_of, story, drawn):
    values = timeline_of(story).values("structure_nodes")
    assert "".join(" " if np.isnan(value) else "-" for value in values) == drawn


@pytest.mark.parametrize(
    ("story", "marked"),
    [("f" + "." * 30, True), ("f..", False), ("f" + "." * 30 + " " * 10, True), ("f..." + " " * 900, False)],
    ids=["longer history", "all in range", "lately unchecked", "ended long ago"],
)
def test_the_range_is_marked_without_squeezing_the_history(timeline_of, story, marked):
    timeline = timeline_of(story)
    axis = TimeAxis.around(timeline, in_days(SINCE), in_days(UNTIL))
    assert bool(axis.band) == marked
    assert np.ptp(timeline.captured) > 0.45 * (axis.end - axis.start)


def test_the_total_adds_up_the_kinds_and_only_changes_have_dots(timeline_of):
    plots = plot_series(timeline_of("f.mx"))
    np.testing.assert_equal(plots["node_kinds"][0].values, [635, 635, 635, np.nan])
    for name, expected in (("depths", 4), ("leaf_distances", 2)):
        dots = [one.values for one in plots[name] if one.shape == "dots"]
        np.testing.assert_equal(dots, [[np.nan, np.nan, expected, np.nan]] * 3)


def test_a_cut_name_keeps_both_ends():
    shown = fit("start/" + "middle/" * 500 + "end", 120, 8)
    assert shown.startswith("start/") and shown.endswith("/end") and shown.count("…") == 1
    assert 105 < width_of(shown, 8) <= 120


def test_no_text_is_drawn_past_its_column():
    sheet = Sheet()
    for words in ("the server answered 503 Service Unavailable ", "ill it ", "WAVE 1,000 "):
        note(sheet, words * 50)
        sheet.line(words * 50)
    image = imread(BytesIO(sheet.png()))
    inked = np.flatnonzero((image[:, :, 0] < 0.8).any(axis=0))
    assert RIGHT - 10 < inked[-1] * WIDTH / image.shape[1] <= RIGHT + 0.5


def test_a_long_reason_takes_a_second_line_and_has_no_backticks():
    sheet, reason = Sheet(), "`items[].price` is gone from all 40 records; " * 4 + "that is all"
    sheet.line(reason)
    first, second = (text.get_text() for text in sheet.figure.texts)
    assert f"{first} {second}" == reason.replace("`", "")


def test_chinese_is_drawn_with_a_font_that_has_it():
    if not fonts.fallback_families():
        pytest.skip("no CJK font is installed")
    assert fit("中文", 100, 8) == "中文"


def test_a_character_in_no_font_is_spelled_out():
    assert fit("a\U0010fff0", 100, 8) == "a<10FFF0>"


def test_a_change_never_rounds_to_all_matched():
    assert (percent(0.99999), percent(1)) == ("99.9%", "100%")
