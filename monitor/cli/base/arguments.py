"""Reads an argument that is a file or a capture, and counts what a command left out."""

from pathlib import Path
from typing import TYPE_CHECKING

from analysis.base.errors import InputError
from analysis.base.plain_text import counted
from monitor.cli.base.invocation import Invocation, say

if TYPE_CHECKING:
    from analysis.base.page_input import AnalysisOptions, PageInput

_MOST_SKIPS_SHOWN = 20


class Skips:
    """Shows the first few as they come, and counts them all."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, message: str) -> None:
        self.count += 1
        if self.count <= _MOST_SKIPS_SHOWN:
            say(f"Skipped: {message}")

    def clause(self, noun: str) -> str:
        return f"; skipped {counted(self.count, noun)}" if self.count else ""


def read_side(
    invocation: Invocation, reference: str, *, to_show: bool = False
) -> tuple["PageInput", "AnalysisOptions | None"]:
    """A file, or else a capture with the way that its page is looked at.

    A capture that is `to_show` comes without the secrets of its request.
    """
    from analysis.base.page_input import PageInput
    from monitor.base.page_files import is_file, read_page_file

    if is_file(reference):
        return PageInput(read_page_file(Path(reference))), None
    from monitor.base.page_secrets import without_secrets
    from monitor.history.captures import capture_sample

    try:
        home, page, capture = invocation.home_and_capture(reference)
        page_input = capture_sample(home.store, capture)
    except InputError as error:
        raise InputError(f"{reference} is not a file, and not a capture either. {error}") from None
    if to_show:
        page_input = without_secrets(page_input, page)
    return page_input, home.analysis_options(page)
