"""How a fetch fails."""

from enum import Enum, auto


class Failure(Enum):
    """The failures that some caller treats in its own way."""

    TOO_MANY_REDIRECTS = auto()
    DISALLOWED = auto()  # By robots.txt.
    OTHER = auto()


TIMED_OUT = "the fetch took longer than fetch.timeout"


def is_timeout(error: str | None) -> bool:
    """By its words, which are all that a capture keeps."""
    return bool(error and error.startswith(TIMED_OUT))


class FetchError(Exception):
    """The page could not be had. Unless it is `permanent`, asking again soon may help."""

    def __init__(self, reason: str, *, permanent: bool = False, failure: Failure = Failure.OTHER) -> None:
        super().__init__(reason)
        self.permanent = permanent
        self.failure = failure
