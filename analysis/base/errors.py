"""The errors that users are meant to see. Each message names the cause and the cure."""

from collections.abc import Iterable
from difflib import get_close_matches


class DomdriftError(Exception):
    """The work could not be done, for a reason that the message explains."""


class InputError(DomdriftError):
    """An argument, a setting or a file is wrong; trying again without changing it will not help."""


class LineError(InputError):
    """One line of a file is wrong. Whoever knows the file's name puts it in front."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


def nearest_hint(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or nothing when none is near."""
    nearest = get_close_matches(wrong, list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
