"""Puts what another monitor watched into a home. What is there already stays as its owner left it."""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from itertools import count

from analysis.base.errors import InputError
from analysis.base.plain_text import one_line
from monitor.base.clock import Clock
from monitor.base.file_names import file_name
from monitor.home import Home
from monitor.importers.capture_import import Skip, only_past, store_history
from monitor.importers.monitors.notifications import add_notifications
from monitor.importers.monitors.watches import ImportedConfig, Watch
from monitor.pages.watchlist import add_page
from monitor.pipeline.analyser import analyse_pages
from monitor.wrappers.field_files import parse_selectors
from monitor.wrappers.registration import register_project
from monitor.wrappers.yaml_files import new_wrapper_text, write_file
from snapshots.db.store import Store
from snapshots.tables import pages
from snapshots.tables.pages import Page, State

WRAPPERS_FOLDER = "wrappers"


@dataclass(frozen=True)
class Adopted:
    name: str
    url: str
    state: State
    outcome: str  # "added", or "known" if the page was watched already.
    captures: int
    wrapper: str | None


def adopt(
    home: Home, imported: ImportedConfig, source: str, advance: Callable[[int], None], *, with_history: bool = True
) -> tuple[list[Adopted], int]:
    """What became of each watch, and how many notification URLs were new. The rest is added to `imported.left`."""
    adopted: list[Adopted] = []
    claimed: dict[int, Page] = {}
    routes: dict[str, list[str]] = {}
    # Two jobs with one request become one page, which is active if either was.
    for watch in sorted(imported.watches, key=lambda watch: watch.page.state is not State.ACTIVE):
        note = imported.noter(watch.label)
        advance(1)
        try:
            page, is_new = _page_for(home.store, home.clock, watch.page, claimed)
        except InputError as error:
            note(str(error))
            continue
        claimed[page.id] = page
        wrapper = _wrapper_for(home, page, watch, note)
        history = only_past(home.clock, page, watch.history(home.settings.fetch.max_body, note), note)
        added = store_history(home.store, page, history, source) if with_history else sum(1 for _ in history)
        for url in watch.notify:
            routes.setdefault(url, []).append(page.name)
        adopted.append(Adopted(page.name, page.url, page.state, "added" if is_new else "known", added, wrapper))
    analyse_pages(home, claimed.values(), sum(one.captures for one in adopted), lambda _: None)
    return adopted, add_notifications(home, imported.notify, routes, imported.left.append)


def _page_for(store: Store, clock: Clock, draft: Page, claimed: Container[int]) -> tuple[Page, bool]:
    with store.read() as db:
        if known := pages.with_request(db, draft.request_key):
            return known, False
        if namesake := pages.named(db, draft.name):
            if namesake.url == draft.url and namesake.id not in claimed:  # Its request was edited after an import.
                return namesake, False
            names = (f"{draft.name}-{number}" for number in count(2))
            draft = replace(draft, name=next(name for name in names if not pages.named(db, name)))
    return add_page(store, clock, draft)


def _wrapper_for(home: Home, page: Page, watch: Watch, note: Skip) -> str | None:
    file = home.path / WRAPPERS_FOLDER / f"{file_name(page.name, *watch.selectors)}.yaml"

    def text_with(selectors: list[str]) -> str:
        fields = {f"filter{number if len(selectors) > 1 else ''}": text for number, text in enumerate(selectors, 1)}
        engine = "html5" if page.options.browser else None
        return new_wrapper_text(
            {"engine": engine, "pages": [page.name], "namespaces": watch.namespaces, "fields": fields}
        )

    usable = []
    for selector in watch.selectors:
        try:
            parse_selectors(text_with([selector]), file)
            usable.append(selector)
        except InputError:
            note(f"the filter {one_line(selector, 80)!r}, which is not CSS or XPath 1.0.")
    if not usable:
        return None
    if not file.exists():  # It may have been repaired since.
        file.parent.mkdir(exist_ok=True)
        write_file(file, text_with(usable))
    try:
        return register_project(home, file).name
    except InputError as error:
        note(str(error))
        return None
