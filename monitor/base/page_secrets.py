"""What is secret in a page's request, and how the page and its captures look without that."""

import re
from dataclasses import replace

from analysis.base.page_input import PageInput
from analysis.base.secrets import HIDDEN, VARIABLE, credentials_in, hide, hide_values, is_missing_a_secret
from monitor.base.secrets import variable_values
from snapshots.tables.pages import Page

# These say what is wanted and never who asks, so they can be shown.
HARMLESS_HEADERS = frozenset({"accept", "accept-language", "content-type", "user-agent"})

_PROXY_LOGIN = re.compile(r"(?<=//)[^/]*(?=@)")
_WORD_OR_NUMBER = re.compile(r"[A-Za-z_ -]{1,15}|[\d.]+")
_BARE_JSON_VALUE = re.compile(r"[\d.-]+|true|false|null")


def secrets_of(page: Page) -> dict[str, str]:
    """Return each secret value that the page's request sends, with the text that stands in for it."""
    return dict.fromkeys(_typed_credentials(page), HIDDEN) | variable_values(page.request_text)


def without_secrets(page_input: PageInput, page: Page) -> PageInput:
    """Return a capture without the secrets of its request, which a page can repeat and a reason can then quote."""
    if page_input.body is None:
        return page_input
    # Markup must keep its meaning: a password can be "password", and a key can be an element's id.
    secrets = {value: HIDDEN for value in _typed_credentials(page) if not _WORD_OR_NUMBER.fullmatch(value)}
    secrets |= variable_values(page.request_text)
    if not secrets:
        return page_input
    if page_input.body.lstrip().startswith((b"{", b"[")):
        secrets = {value: name for value, name in secrets.items() if not _BARE_JSON_VALUE.fullmatch(value)}
    return replace(page_input, body=hide_values(page_input.body.decode("latin-1"), secrets).encode("latin-1"))


def hidden_page(page: Page) -> Page:
    """Return the page as it may be shown. What was typed out is hidden, and a variable stays as it was written."""
    options = page.options
    credentials = _typed_credentials(page)

    def hidden(value: str) -> str:
        return hide(value, credentials) if VARIABLE.search(value) else HIDDEN

    headers = {
        name: value if name.lower() in HARMLESS_HEADERS else hidden(value) for name, value in options.headers.items()
    }
    hidden_options = replace(
        options,
        headers=headers,
        cookies={name: hidden(value) for name, value in options.cookies.items()},
        body=options.body and hidden(options.body),
        login=options.login and _hidden_login(options.login),
        proxy=options.proxy and _PROXY_LOGIN.sub(lambda login: _hidden_login(login[0]), options.proxy),
        pushed_from=options.pushed_from and hide(options.pushed_from),
    )
    return replace(page, name=hide(page.name), url=hide(page.url), options=hidden_options)


def lacks_secrets(page: Page) -> bool:
    """Tell whether the page's request has `***` where it needs a secret, as after an export."""
    options = page.options
    values = (*options.headers.values(), *options.cookies.values(), options.body or "", options.login or "")
    if any(value == HIDDEN or (HIDDEN in value and VARIABLE.search(value)) for value in values):
        return True
    return is_missing_a_secret(page.url) or is_missing_a_secret(options.proxy or "")


def _typed_credentials(page: Page) -> set[str]:
    options = page.options
    headers = list(options.headers.items())
    headers += [("Cookie", f"{name}={value}") for name, value in options.cookies.items()]
    values = credentials_in(page.url, headers, options.body.encode(errors="replace") if options.body else None)
    if options.login:
        values |= credentials_in(f"https://{options.login}@host/")
    if options.proxy:
        values |= credentials_in(options.proxy)
    return {value for value in values if not VARIABLE.search(value)}


def _hidden_login(login: str) -> str:
    return login if VARIABLE.search(login.partition(":")[2] or login) else HIDDEN
