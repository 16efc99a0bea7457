"""The unit leaves the daemon what it needs to run scrapers in their sandbox, and to patch them."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

UNIT = Path(__file__).parents[1] / "deploy" / "domdrift@.service"
SETTINGS = dict(line.split("=", 1) for line in UNIT.read_text().splitlines() if "=" in line and line[0] != "#")
SANDBOX_CALLS = {
    *("landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self", "seccomp", "prctl", "setrlimit"),
    *("unshare", "clone", "mount", "umount2", "mount_setattr", "pivot_root", "chroot", "capset", "fchown"),
}
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")


def calls_in(names):
    """Return the system calls that these calls and groups stand for."""
    calls = {name for name in names if not name.startswith("@")}
    for group in set(names) - calls:
        listing = subprocess.check_output(["systemd-analyze", "syscall-filter", group], text=True).splitlines()[1:]
        calls |= calls_in([line.strip() for line in listing if line.strip() and "#" not in line])
    return calls


@needs_systemd
def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "domdrift@ana.service"
    unit.write_text(UNIT.read_text().replace("/opt/domdrift/bin/domdrift", str(Path(sys.executable).resolve())))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (done.returncode, [line for line in done.stderr.splitlines() if "domdrift" in line]) == (0, [])


@needs_systemd
def test_the_sandboxes_can_make_their_calls():
    assert SETTINGS["SystemCallFilter"].startswith("~")
    denied = calls_in(SETTINGS["SystemCallFilter"][1:].split())
    assert "reboot" in denied
    assert denied & SANDBOX_CALLS == set()
    assert "RestrictNamespaces" not in SETTINGS


def test_a_users_source_is_neither_hidden_nor_read_only():
    assert SETTINGS["User"] == "%i"
    assert SETTINGS["ProtectSystem"] != "strict"
    assert not {"ProtectHome", "PrivateTmp", "DynamicUser", "ReadOnlyPaths", "InaccessiblePaths"} & SETTINGS.keys()
