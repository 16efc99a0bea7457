"""A user's file keeps all but its text when domdrift writes it."""

import os
import stat
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from monitor.base.whole_files import write_whole

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")


@pytest.fixture
def file():
    # Another user cannot enter pytest's own folders.
    with TemporaryDirectory() as folder:
        path = Path(folder, "spider.py")
        path.write_bytes(b"the old text")
        yield path


def identity(file):
    status = file.stat()
    return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)


@contextmanager
def as_user(user):
    os.seteuid(user)
    try:
        yield
    finally:
        os.seteuid(0)


@needs_root
def test_root_leaves_the_file_to_its_owner(file):
    os.chown(file, 1234, 5678)
    file.chmod(0o750)
    write_whole({file: b"new"})
    assert (file.read_bytes(), identity(file)) == (b"new", (1234, 5678, 0o750))


@needs_root
@pytest.mark.parametrize("folder_mode", [0o777, 0o755])
def test_so_does_a_user_who_may_write_it_but_does_not_own_it(file, folder_mode):
    file.parent.chmod(folder_mode)
    os.chown(file, 1234, 5678)
    file.chmod(0o666)
    with as_user(4321):
        write_whole({file: b"new"})
    assert (file.read_bytes(), identity(file)) == (b"new", (1234, 5678, 0o666))
    assert list(file.parent.iterdir()) == [file]


@needs_root
def test_no_file_changes_if_one_may_not_be_written(file):
    file.parent.chmod(0o777)
    other = file.with_name("items.py")
    other.write_bytes(b"root's")
    other.chmod(0o644)
    os.chown(file, 4321, 0)
    with as_user(4321), pytest.raises(PermissionError):
        write_whole({file: b"new", other: b"new"})
    assert {path.read_bytes() for path in file.parent.iterdir()} == {b"the old text", b"root's"}


@pytest.mark.parametrize("link_to", [Path.symlink_to, Path.hardlink_to])
def test_a_link_stays_a_link(file, link_to):
    link = file.with_name("link.py")
    link_to(link, file)
    write_whole({link: b"new"})
    assert file.read_bytes() == b"new"


def test_the_text_is_synced_before_it_replaces_the_file_and_the_folder_after(file, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda handle: synced.append((os.fstat(handle).st_ino, file.read_bytes())))
    write_whole({file: b"new"})
    assert synced[0] == (file.stat().st_ino, b"the old text")
    assert synced[-1] == (file.parent.stat().st_ino, b"new")


def test_nothing_is_written_once_it_is_no_longer_wanted(file):
    assert not write_whole({file: b"new"}, still_wanted=lambda: False)
    assert [path.read_bytes() for path in file.parent.iterdir()] == [b"the old text"]
