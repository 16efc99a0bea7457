import os
import subprocess

import pytest

from tests.monitor.importers.conftest import shop

PAGE = ("--url=https://example.org/", "--name=shop")


@pytest.fixture
def git(tmp_path):
    (repository := tmp_path / "repository").mkdir()

    def run(*words, day=1):
        settings = {"GIT_AUTHOR_DATE": f"2025-01-{day:02}T12:00:00+02:00", "GIT_CONFIG_GLOBAL": os.devnull}
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *map(str, words)]
        subprocess.run(command, cwd=repository, env=os.environ | settings, check=True, capture_output=True)

    def commit(day, name, body):
        (repository / name).parent.mkdir(exist_ok=True)
        (repository / name).write_bytes(body)
        run("add", "-A")
        run("commit", "-m", "Save", day=day)

    run("init")
    run.commit, run.path = commit, repository
    return run


def test_versions_are_followed_through_a_rename_but_not_a_copy(cli, home, git, stored):
    git.commit(1, "other.html", shop(1))
    git.commit(2, "old é.html", shop(1))
    git.commit(3, "old é.html", shop(2))
    (git.path / "old é.html").unlink()
    git.commit(4, "pages/[new].html", shop(2))
    git.commit(5, "pages/[new].html", shop(3))
    cli("import", "git", git.path, "pages/[new].html", *PAGE)
    found = [(f"{capture.captured_at:%d %H}", body) for capture, body in stored("shop")]
    assert found == [("02 10", shop(1)), ("03 10", shop(2)), ("04 10", shop(2)), ("05 10", shop(3))]
    assert "0 new" in cli("import", "git", git.path, git.path / "pages/[new].html", *PAGE).stderr
    for place, path, cause in ((git.path, "pages/", "a folder"), (git.path, "x", "No commit"), (home.path, "x", "Git")):
        assert cause in cli("import", "git", place, path, *PAGE, status=2).stderr


def test_nothing_that_the_repository_names_is_run(cli, home, git, tmp_path, bodies):
    git.commit(1, ".gitattributes", b"* diff=x filter=x")
    git.commit(2, "a.html", shop(1))
    git.commit(3, "a.html", shop(2))
    git("config", "uploadpack.allowFilter", "true")
    git("clone", "--bare", "--filter=blob:none", git.path.as_uri(), partial := tmp_path / "partial")
    command = f"touch {tmp_path / 'ran'};:"
    for key in ("diff.x.textconv", "diff.external", "filter.x.smudge", "core.fsmonitor", "core.pager", "gpg.program"):
        git("config", key, command)
    git("-C", partial, "config", "remote.origin.uploadpack", command)
    cli("import", "git", git.path, "a.html", *PAGE)
    assert "full clone" in cli("import", "git", partial, "a.html", *PAGE, status=2).stderr
    assert bodies("shop") == [shop(1), shop(2)]
    assert not (tmp_path / "ran").exists()
