"""Why a capture is not the page. Code decides by the cause, and people read the reason."""

from dataclasses import dataclass
from enum import Enum, auto

from analysis.base.errors import InputError


class Cause(Enum):
    FETCH_FAILED = auto()
    ERROR_STATUS = auto()
    WRONG_FORMAT = auto()
    MALFORMED = auto()
    EMPTY = auto()
    CUT_OFF = auto()
    BOT_CHALLENGE = auto()
    LOGIN_WALL = auto()
    CONSENT_WALL = auto()
    ERROR_PAGE = auto()
    APP_SHELL = auto()
    CONTENT_MISSING = auto()
    REGION_MISSING = auto()
    OVER_LIMIT = auto()  # Of the analysis: nodes, time or memory.
    DAMAGED_BODY = auto()


@dataclass(frozen=True)
class Outage:
    cause: Cause
    reason: str

    def followed_by(self, words: str) -> "Outage":
        return Outage(self.cause, self.reason + words)


class UnreadableError(InputError):
    """A body does not parse in its format."""

    def __init__(self, reason: str, cause: Cause = Cause.MALFORMED) -> None:
        super().__init__(reason, cause)
        self.reason, self.cause = reason, cause

    def __str__(self) -> str:
        return f"The page cannot be read: {self.reason}. Check that it is whole."
