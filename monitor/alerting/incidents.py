"""Turns verdicts into incidents."""

from analysis.assessment import Assessment
from monitor.home import Home
from snapshots.captures import Capture
from snapshots.pages import Page
from snapshots.store import Connection


def observe(db: Connection, home: Home, page: Page, capture: Capture, assessment: Assessment) -> None:
    """Call once for each fetched capture, in the transaction that records its assessment."""


def close_for_capture(db: Connection, home: Home, page: Page, capture_id: int, note: str) -> None:
    """Resolve the page's incidents that this capture bears on, and send nothing."""
