"""Adding and changing pages over the web, which is trusted as far as someone else's page list is."""

from collections.abc import Mapping
from dataclasses import replace

from analysis.base.errors import InputError, nearest_hint
from analysis.base.secrets import HIDDEN, VARIABLE, is_missing_a_secret
from monitor.base.page_privacy import without_credentials
from monitor.base.page_secrets import hidden_page
from monitor.fetch.addresses import AddressPolicy
from monitor.home import Home
from monitor.lists.page_drafts import Trust, draft_of
from monitor.pages.lookup import page_with_request
from monitor.pages.watchlist import add_page, draft_page, save_page
from snapshots.tables.pages import Page, State

_OWN = ("url", "name", "site", "tags", "rank")
_OPTIONS = ("schedule", "region", "ignore", "sensitivity", "read_as", "owner", "stale_after")
FIELDS = _OWN + _OPTIONS
STATE_AFTER = {"pause": State.PAUSED, "resume": State.ACTIVE, "remove": State.REMOVED}


def editable_values(page: Page) -> dict[str, object]:
    values = {name: getattr(page if name in _OWN else page.options, name) for name in FIELDS}
    return values | {"tags": list(page.tags)}


def why_not_editable(page: Page) -> str | None:
    options = page.options
    if options.proxy or options.login_state or VARIABLE.search(f"{page.url} {options}"):
        return "This page uses a ${VARIABLE}, a proxy or a saved login, so only `domdrift edit` can change it."
    return None


def watched_already(home: Home, given: Mapping[str, object]) -> Page | None:
    known = page_with_request(home.store, _draft(True, given).request_key)
    return known if known and known.state is not State.REMOVED else None


def add_over_web(home: Home, given: Mapping[str, object]) -> tuple[Page, bool]:
    """The stored page, and whether it is newly watched."""
    return add_page(home.store, home.clock, _draft(home.settings.fetch.allow_private, given))


def edit_over_web(home: Home, page: Page, given: Mapping[str, object]) -> Page:
    """What is not given stays as it is, and an empty value is the default. Only a new URL changes what it may reach."""
    if refusal := why_not_editable(page):
        raise InputError(refusal)
    shown = editable_values(hidden_page(page))
    # What comes back as it was shown still means the secret that was hidden in it.
    values = editable_values(page) | {
        name: value for name, value in given.items() if name not in shown or value != shown[name]
    }
    if values["site"] == page.site == draft_page(page.url).site:
        values["site"] = None  # It follows the URL.
    stays = isinstance(url := values["url"], str) and url and draft_page(url, page.options.browser).url == page.url
    draft = _draft(home.settings.fetch.allow_private or bool(stays), values, browser=page.options.browser)
    if draft.url != page.url and _holds_secrets(page):
        raise InputError("This page sends a login, headers, cookies or a body, so only `domdrift edit` can move it.")
    options = replace(page.options, **{name: getattr(draft.options, name) for name in _OPTIONS})
    options = options if draft.url == page.url else replace(options, reach=draft.options.reach)
    changed = replace(page, options=options, **{name: getattr(draft, name) for name in _OWN})
    if editable_values(changed) == editable_values(page):
        return page
    save_page(home.store, changed, was=page)
    return changed


def _draft(allow_private: bool, given: Mapping[str, object], *, browser: bool = False) -> Page:
    for name, value in given.items():
        if name not in FIELDS:
            hint = nearest_hint(name, FIELDS) or " Use `domdrift add` or `domdrift edit`."
            raise InputError(f"{name!r} cannot be set over the web.{hint}")
        if VARIABLE.search(str(value)):
            raise InputError("${VARIABLE} cannot be used over the web. Use `domdrift add` or `domdrift edit`.")
    if not (url := given.get("url")) or not isinstance(url, str):
        raise InputError("The page has no URL. Give one, such as https://example.org/shop.")
    if is_missing_a_secret(url):
        raise InputError(f"{HIDDEN} stands for a secret that is not shown. Type the secret in its place.")
    if draft_page(url).options.login:
        raise InputError("A URL cannot hold a login over the web. Use `domdrift add` or `domdrift edit`.")
    return draft_of(dict(given), Trust(AddressPolicy.PUBLIC, allow_private), browser=browser)


def _holds_secrets(page: Page) -> bool:
    return bool(page.options.body) or without_credentials(page.options) != page.options
