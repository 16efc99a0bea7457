"""What must be remembered while the store cannot be written."""

from contextlib import suppress
from pathlib import Path

_SUFFIX = ".flag"


class Flags:
    """Names, kept as empty files in the home, which a full disk nearly always still takes; failing that, in memory."""

    def __init__(self, folder: Path, kind: str) -> None:
        self._folder, self._prefix = folder, f"{kind}."
        self._unwritten: set[str] = set()

    def names(self) -> set[str]:
        files = self._folder.glob(f"{self._prefix}*{_SUFFIX}")
        return {file.stem.removeprefix(self._prefix) for file in files} | self._unwritten

    def add(self, name: str) -> None:
        try:
            self._file(name).touch(0o600)
        except OSError:
            self._unwritten.add(name)

    def drop(self, names: set[str]) -> None:
        self._unwritten -= names
        for name in names:
            with suppress(OSError):
                self._file(name).unlink()

    def _file(self, name: str) -> Path:
        return self._folder / f"{self._prefix}{name}{_SUFFIX}"
