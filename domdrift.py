"""The public Python API of domdrift. The packages behind it are private. See docs/python.md."""

import os
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.base.errors import DomdriftError, InputError
from analysis.base.page_input import Lens as _Lens
from analysis.base.page_input import Sample as _Sample
from analysis.base.verdicts import Verdict
from analysis.detection import comparison as _comparison
from analysis.detection.comparison import Comparison
from analysis.diff.edit_text import Edit
from analysis.diff.positional_strategies import Match

if TYPE_CHECKING:
    import pandas

__all__ = ["Comparison", "DomdriftError", "Edit", "InputError", "Match", "Verdict", "compare", "series"]


def compare(old: bytes | str | os.PathLike[str], new: bytes | str | os.PathLike[str]) -> Comparison:
    """Compare the structure of two pages. Each is HTML, as bytes or text, or the `Path` of a file."""
    return _comparison.compare(_sample(old), _sample(new), _Lens())[0]


def series(
    page: str, *, home: str | os.PathLike[str] | None = None, baseline: str | datetime | None = None
) -> "pandas.DataFrame":
    """The verdicts and measures of the page with this name or URL: a row for each capture, oldest first.

    With a `baseline`, the cumulative columns are measured from the capture at that time.
    """
    from monitor.config.home_path import home_path
    from monitor.home import Home
    from monitor.pages.lookup import find_page
    from monitor.services.page_history import page_series
    from reports.data.dataframes import series_frame

    with Home(home_path(home)) as opened:
        with opened.store.read() as db:
            found = find_page(db, page)
        return series_frame(page_series(opened, found, baseline=None if baseline is None else str(baseline)))


def _sample(page: bytes | str | os.PathLike[str]) -> _Sample:
    from monitor.base.page_files import read_page_file

    if isinstance(page, str):
        return _Sample(page.encode(errors="replace"), content_type="text/html; charset=utf-8")
    return _Sample(page if isinstance(page, bytes) else read_page_file(Path(page)))
