"""The place in which every run of a user's code happens: a copy of its source, and rules that the kernel holds."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from analysis.items.output import FailureKind
from monitor.scrapers.process_limits import ScraperError
from monitor.scrapers.sandbox import kernel_rules
from monitor.scrapers.sandbox.scratch_folders import PREFIX
from monitor.scrapers.sandbox.source_copy import Links, SourceCopy, Stamp
from monitor.scrapers.scraper import Scraper
from monitor.scrapers.source_folder import Source

Edited = Mapping[str, bytes | None]  # The files that differ from the source. None stands for one that is deleted.

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_PASSED_ON = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE")
# Sets keep their order from run to run, and numpy does not take a buffer for each core.
_FIXED = {"LANG": "C.UTF-8", "PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/urandom", "/dev/ptmx", "/dev/pts")
_SHARED_MEMORY = Path("/dev/shm")  # The locks of Python's multiprocessing are files there.
_STICKY = 0o1000
_REFUSED_WRITE = re.compile(
    r"Permission denied|EACCES|Errno 13|readonly database|unable to open database|cross-device link", re.IGNORECASE
)
_REFUSED_CONNECTION = re.compile(
    r"Network is down|ENETDOWN|EAI_AGAIN|name resolution|resolve host|Failed to connect|curl: \([567]\)", re.IGNORECASE
)


def sandbox_gaps() -> list[str]:
    """Return a sentence for each thing that this machine's kernel cannot refuse a scraper."""
    gaps = []
    if not kernel_rules.landlock_version():
        gaps.append(
            "This kernel has no Landlock (Linux 5.13), so a scraper can read the home, and write to real files by a"
            " path that leads out of its copy."
        )
    elif kernel_rules.landlock_version() < 3:
        gaps.append("This kernel's Landlock is older than Linux 6.2, so a scraper's truncate() can empty a real file.")
    if not kernel_rules.can_refuse_connections():
        gaps.append("This machine has no seccomp filter for us, so a scraper's C libraries and programs can connect.")
    return gaps


class Sandbox:
    """For one process at a time."""

    def __init__(self, scraper: Scraper, *, is_trial: bool = False) -> None:
        """A trial's selectors are guesses, so it writes to no real file inside the source, `writable` or not."""
        self._scraper, self._is_held = scraper, kernel_rules.landlock_version() > 0
        source, writable = scraper.source.resolve(), [path.resolve() for path in scraper.writable]
        self._writable = [path for path in writable if not (is_trial and path.is_relative_to(source))]
        self._is_in_place = not is_trial and any(source.is_relative_to(path) for path in writable)
        shared = [path for path in self._writable if not source.is_relative_to(path)]
        self._copy = SourceCopy(Links.ALL if self._is_held else Links.OUTSIDE_THE_SOURCE, shared, scraper.home)
        self._written_at_import: dict[str, Stamp] = {}
        self._beside_home: dict[str, int] = {}
        self.folder = source  # Where the scraper runs.

    def remove(self) -> None:
        self._copy.remove()

    def use(self, source: Source, edited: Edited | None = None) -> None:
        """Put that source, with those edits, where the scraper runs."""
        if self._is_in_place:
            self.folder = source.folder
            return
        self._copy.update(source, edited)
        self.folder = self._copy.folder

    def start(self, command: Sequence[str], variables: Mapping[str, str], **streams: Any) -> subprocess.Popen[bytes]:
        """Start the command under a supervisor, which ends all that it started when it is itself terminated."""
        self._written_at_import = {}
        self.throw_away_writes()
        self._beside_home = _beside(self._scraper.home)
        passed = list(streams.pop("pass_fds", ()))
        theirs, ours = os.pipe()
        try:
            with os.fdopen(ours, "w", encoding="ascii") as pipe:
                process = subprocess.Popen(
                    [sys.executable, "-I", "-S", "-B", _SUPERVISOR, str(theirs), *command],
                    cwd=self.folder,
                    start_new_session=True,
                    pass_fds=[theirs, *passed],
                    **streams,
                )
                json.dump(self._rules(variables) | {"descriptors": passed}, pipe)
        except (OSError, ValueError) as error:
            raise ScraperError(FailureKind.SETUP, f"it could not be started: {error}") from error
        finally:
            os.close(theirs)
        return process

    def keep_writes(self) -> None:
        """Leave what has been written so far for later runs. A module may make its output folder as it is imported."""
        self._written_at_import = self._copy.written()

    def throw_away_writes(self) -> bool:
        """Undo what a run wrote. Return False if it changed what the import wrote, so that the process is spoiled."""
        written, kept = self._copy.written(), self._written_at_import
        self._copy.restore(written.keys() - kept.keys())
        if not kept:
            self._copy.empty_temporary_folder()
        is_file = {path: self._copy.twin_of(path).is_file() for path in kept if not path.endswith(".log")}
        return all(written.get(path) == kept[path] if is_file[path] else path in written for path in is_file)

    @property
    def is_outdated(self) -> bool:
        """Whether a file has been put beside the home since the process started, and so cannot be read by it."""
        now = _beside(self._scraper.home) if self._is_held else {}
        return any(inode and inode != self._beside_home.get(path) for path, inode in now.items())

    def with_real_paths(self, text: str) -> str:
        return text.replace(str(self._copy.root), "")

    def refusal_in(self, message: str) -> FailureKind | None:
        """Return the kind of failure, if this error's message is the sandbox's own doing."""
        if not self._scraper.network and _REFUSED_CONNECTION.search(message):
            return FailureKind.CONNECTION
        return FailureKind.WRITE if self._is_held and _REFUSED_WRITE.search(message) else None

    def _rules(self, variables: Mapping[str, str]) -> dict[str, Any]:
        scraper, user = self._scraper, self._copy.twin_of(Path.home().resolve())
        places = {"HOME": str(user if user.is_dir() else Path.home()), "TMPDIR": str(self._copy.temporary)}
        passed = {name: os.environ[name] for name in (*_PASSED_ON, *scraper.env) if name in os.environ}
        return {
            "parent": os.getpid(),
            "variables": {**_FIXED, **places, **passed, **variables},
            "memory": scraper.memory * 1024 * 1024,
            "refuse_connections": not scraper.network and kernel_rules.can_refuse_connections(),
            "files": {"readable": self._readable(), "writable": self._all_writable()} if self._is_held else None,
        }

    def _readable(self) -> list[str]:
        """Landlock can only allow, so the home is hidden by allowing all that lies beside it."""
        scraper = self._scraper
        if scraper.home is None:
            return ["/"]
        own = [scraper.source.resolve(), *([scraper.python.parent.parent.resolve()] if scraper.python else [])]
        return [*self._beside_home, *(str(path) for path in own if scraper.home.resolve() in path.parents)]

    def _all_writable(self) -> list[str]:
        real = filter(None, (self._scraper.source, self._scraper.home))
        is_spare = not any(path.resolve().is_relative_to(_SHARED_MEMORY) for path in real)
        return [str(path) for path in (self._copy.top, *self._writable, *_DEVICES, *[_SHARED_MEMORY] * is_spare)]


def stop(process: subprocess.Popen[bytes]) -> None:
    """End a process that a sandbox started, and all that it started in turn."""
    process.terminate()
    process.wait()


def _beside(home: Path | None) -> dict[str, int]:
    """Return the inode of all that lies beside the home, and beside each folder above it."""
    found = {}
    for inner in (real := home.resolve(), *real.parents[:-1]) if home else ():
        with suppress(OSError), os.scandir(inner.parent) as entries:
            # Others' files come and go in a folder such as /tmp, and are no reason to start afresh.
            is_shared = inner.parent.stat().st_mode & _STICKY
            for entry in entries:
                if entry.name != inner.name and not entry.is_symlink() and not entry.name.startswith(PREFIX):
                    found[entry.path] = 0 if is_shared else entry.inode()
    return found
