"""Which pages are the user's own business, so that no outside service hears of them unasked."""

from dataclasses import replace

from analysis.base.secrets import has_secret
from monitor.base.page_secrets import HARMLESS_HEADERS
from snapshots.tables.pages import Options, Page


def why_private(page: Page) -> str | None:
    """Return what makes a page private, in words that follow its name, or None if nothing does."""
    if page.options.pushed:
        return "is pushed"
    if has_secret(page.url):
        return "has a key in its URL"
    if without_credentials(page.options) != page.options:
        return "is fetched with credentials"
    if page.options.body:
        return "is fetched with a request body"
    return None


def without_credentials(options: Options) -> Options:
    """Return a page's options without those that can tell its site who is asking."""
    headers = {name: value for name, value in options.headers.items() if name.lower() in HARMLESS_HEADERS}
    return replace(options, headers=headers, cookies={}, login=None, login_state=None)
