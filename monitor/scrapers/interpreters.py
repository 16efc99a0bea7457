"""Finds the interpreter that a project is run with."""

import os
import shutil
import sys
from pathlib import Path

_USUAL_NAMES = (".venv", "venv", "env", ".env")
_LEVELS_UP = 3


def find_python(source: Path) -> Path:
    """An environment in or above the source, then the one that is active, then the one on the PATH.

    Links are not followed, because an environment's interpreter is a link that leads out of it.
    """
    source = source.resolve()
    for folder in (source, *source.parents[:_LEVELS_UP]):
        others = sorted(file.parent for file in folder.glob("*/pyvenv.cfg")) if folder == source else []
        for environment in (*(folder / name for name in _USUAL_NAMES), *others):
            if os.access(environment / "bin/python", os.X_OK):
                return environment / "bin/python"
        if os.access(folder / ".git", os.F_OK):  # What is above the repository belongs to something else.
            break
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if (active := os.environ.get(variable)) and os.access(Path(active, "bin/python"), os.X_OK):
            return Path(active, "bin/python").absolute()
    return Path(shutil.which("python3") or sys.executable).absolute()


def python_for(source: Path, registered: Path) -> Path:
    """Return the interpreter for a checkout that may be on another machine: its own, or else the registered one."""
    interpreter = find_python(source)
    is_its_own = interpreter.is_relative_to(source.resolve())
    return interpreter if is_its_own or not os.access(registered, os.X_OK) else registered
