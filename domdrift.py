"""The public Python API of domdrift. The packages behind it are private. See docs/python.md."""

import os
import sys
from collections.abc import Sequence
from datetime import datetime
from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal

_PACKAGES = ("analysis", "monitor", "reports", "snapshots")


def _import_own_packages() -> None:
    """Our packages have common names. Take those names unless the program may need them, and otherwise say so."""
    root = Path(__file__).parent
    for name in _PACKAGES:
        if other := _in_the_way(name, root / name / "__init__.py"):
            raise ImportError(
                f"domdrift has a package called `{name}`, and {other} has the same name. Python can load only one. "
                "Rename yours, or import domdrift in a script in another folder, or use the `domdrift` command.",
                name=__name__,
            )
    sys.path.insert(0, str(root))
    try:
        for name in _PACKAGES:
            _import_module(name)
    finally:
        sys.path.remove(str(root))


def _in_the_way(name: str, ours: Path) -> str | None:
    """The place of another module of this name that is imported already, or that `import` would find."""
    if module := sys.modules.get(name):
        place = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), repr(module))
    else:
        # A plain folder has no origin, and gives way to any installed package. The running script needs no name.
        place = spec.origin if (spec := _find_spec(name)) else None
        script = getattr(sys.modules.get("__main__"), "__file__", None)
        if not place or (script and Path(place).resolve() == Path(script).resolve()):
            return None
    return None if Path(place).resolve() == ours.resolve() else str(place)


_import_own_packages()

from analysis.base.errors import DomdriftError, InputError
from analysis.base.page_input import AnalysisOptions as _AnalysisOptions
from analysis.base.page_input import PageInput as _PageInput
from analysis.base.verdicts import Verdict
from analysis.detection import comparison as _comparison
from analysis.detection.comparison import Comparison
from analysis.diff.edit_text import Edit
from analysis.diff.positional_strategies import Match
from monitor.library.results import Problem, ScraperFix, SelectorRepair, WrapperCheck

if TYPE_CHECKING:
    import pandas

__all__ = [
    "Comparison",
    "DomdriftError",
    "Edit",
    "InputError",
    "Match",
    "Problem",
    "ScraperFix",
    "SelectorRepair",
    "Verdict",
    "WrapperCheck",
    "check_wrapper",
    "compare",
    "fix",
    "repair",
    "series",
]

_Path = str | os.PathLike[str]
_Page = bytes | _Path


def compare(old: bytes | str | os.PathLike[str], new: bytes | str | os.PathLike[str]) -> Comparison:
    """Compare the structure of two pages. Each is HTML, as bytes or text, or the `Path` of a file."""
    return _comparison.compare(_page_input(old), _page_input(new), _AnalysisOptions())[0]


def series(
    page: str, *, home: str | os.PathLike[str] | None = None, baseline: str | datetime | None = None
) -> "pandas.DataFrame":
    """The verdicts and measures of the page with this name or URL: a row for each capture, oldest first.

    With a `baseline`, the cumulative columns are measured from the capture at that time.
    """
    from monitor.config.home_path import home_path
    from monitor.history.page_history import page_series
    from monitor.home import Home
    from monitor.pages.lookup import find_pages
    from reports.data.dataframes import series_frame

    with Home(home_path(home)) as opened:
        (found,) = find_pages(opened.store, [page])
        return series_frame(page_series(opened, found, baseline=None if baseline is None else str(baseline)))


def check_wrapper(
    wrapper: _Path, page: _Page | None = None, *, baseline: _Page | None = None, home: _Path | None = None
) -> WrapperCheck:
    """Check a registered wrapper of any kind on its pages' latest captures.

    With a `page`, `wrapper` is a file of selectors, and no home is needed. A `baseline` is a page on which it worked.
    """
    from monitor.config.home_path import home_path
    from monitor.home import Home
    from monitor.library import calls as library_calls

    if page is not None:
        return library_calls.check_file(
            Path(wrapper), _page_input(page), None if baseline is None else _page_input(baseline)
        )
    if baseline is not None:
        raise InputError("A baseline is compared with a page. Give the page too.")
    with Home(home_path(home)) as opened:
        return library_calls.check_registered(opened, os.fspath(wrapper))


def repair(
    old: _Page, new: _Page, selectors: str | Sequence[str], *, engine: Literal["parsel", "html5"] = "parsel"
) -> list[SelectorRepair]:
    """Say whether each selector that worked on `old` still works on `new`, and repair those that do not."""
    from monitor.library.calls import repairs_of

    return repairs_of(
        _page_input(old), _page_input(new), [selectors] if isinstance(selectors, str) else selectors, engine
    )


def fix(
    old: _Page,
    new: _Page,
    *,
    call: str | None = None,
    command: str | None = None,
    scrapy: _Path | None = None,
    spider: str | None = None,
    callback: str | None = None,
    source: _Path | None = None,
    python: _Path | None = None,
    url: str | None = None,
) -> ScraperFix:
    """Run a scraper on both pages, and look for a patch if it is broken on the new one. No file is changed."""
    from monitor.library.calls import fix_of
    from monitor.scrapers.scraper_setup import named_scraper

    project, folder, interpreter = (None if path is None else os.fspath(path) for path in (scrapy, source, python))
    scraper = named_scraper(call, command, project, spider, folder, interpreter)
    return fix_of(scraper, _page_input(old), _page_input(new), url, callback)


def _page_input(page: bytes | str | os.PathLike[str]) -> _PageInput:
    from monitor.base.page_files import read_page_file

    if isinstance(page, str):
        return _PageInput(page.encode(errors="replace"), content_type="text/html; charset=utf-8")
    return _PageInput(page if isinstance(page, bytes) else read_page_file(Path(page)))
