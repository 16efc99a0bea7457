"""What a capture can be judged to be."""

from enum import StrEnum


class Verdict(StrEnum):
    FIRST = "first"
    UNCHANGED = "unchanged"
    CONTENT = "content"
    MINOR = "minor"
    MAJOR = "major"
    OUTAGE = "outage"
