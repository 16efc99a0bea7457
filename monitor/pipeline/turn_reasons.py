"""Why a wrapper has its turn, and what can cut that short."""

from enum import Enum, auto

from analysis.items.scraper_state import ScraperState

HANGS_BEFORE_A_REST = 2


class Reason(Enum):
    """Captures that wait for a wrapper are read whatever the reason."""

    CAPTURES = auto()
    SCHEDULE = auto()  # Or `check`.
    EDIT = auto()  # Its source has changed while it was broken or could not be run.
    USER = auto()  # It is to be brought up to date with its source.

    def calls_for_a_run(self, state: ScraperState | None, version: str) -> bool:
        """Tell whether a part is to be run again with no new page.

        One that works waits for its next run, as the source may have been changed for a layout not yet seen.
        """
        if state is None:
            return self is Reason.USER
        is_edited = state.summary.source_digest != version
        if state.fault:
            return is_edited or self in (Reason.USER, Reason.SCHEDULE)
        return is_edited and (state.is_broken or self is Reason.USER)


class SourceChangedError(Exception):
    """A run broke while its source was being deployed. It is not recorded, and is to be made again."""
