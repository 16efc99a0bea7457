import difflib
import subprocess

import pytest

from reports.messages.scraper_text import shown_patch

OLD = [f"line {number}\n" for number in range(30)]
OLD[3] = "-- a comment\n"


@pytest.mark.parametrize(
    "new",
    [
        ["first\n", *OLD],
        OLD[1:],
        [*OLD[:3], "++ another\n", *OLD[4:6], "one\n", "two\n", *OLD[6:20], *OLD[22:], "last\n"],
    ],
)
def test_a_shown_patch_has_only_the_changed_lines_and_still_applies(new, tmp_path):
    shown = shown_patch("".join(difflib.unified_diff(OLD, new, "a/file", "b/file")))
    assert shown == "".join(difflib.unified_diff(OLD, new, "a/file", "b/file", n=0))
    (tmp_path / "file").write_text("".join(OLD))
    subprocess.run(["git", "apply", "--unidiff-zero"], input=shown.encode(), cwd=tmp_path, check=True)
    assert (tmp_path / "file").read_text() == "".join(new)
