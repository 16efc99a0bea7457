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


@pytest.mark.parametrize("ending", ["\n", ""])
@pytest.mark.parametrize("changed", [(0,), (5,), (5, 7), (5, 6, 20), (28,), (29,)])
def test_with_the_line_after_each_change_git_applies_it_as_it_is(changed, ending, tmp_path):
    old = "".join(OLD).removesuffix("\n") + ending
    new = "".join(f"new {line}" if number in changed else line for number, line in enumerate(old.splitlines(True)))
    (file := tmp_path / "file").write_text(old)
    (tmp_path / "new").write_text(new)
    whole = subprocess.run(
        ["diff", "-u", "-L", "a/file", "-L", "b/file", file, "new"], cwd=tmp_path, capture_output=True
    )
    shown = shown_patch(whole.stdout.decode(), for_git=True)
    subprocess.run(["git", "apply"], input=shown.encode(), cwd=tmp_path, check=True)
    assert file.read_text() == new
    assert sum(line.startswith(" ") for line in shown.splitlines()) <= len(changed)
