"""Secrets: read from the environment at the moment of use, and kept out of what is shown or stored."""

import os
import re
from collections.abc import Mapping
from typing import Any

from analysis.base.errors import InputError
from analysis.base.secrets import HIDDEN, VARIABLE, hide_in, hide_texts, hide_values

# A reader copies or applies these, so a part that only looks like a secret must stay.
_USED_AS_WRITTEN = frozenset({"selector", "repair", "sturdier", "region", "ignore", "wait_for", "patch"})
# What a wrapper read, as `extract` prints it.
_DATA = frozenset({"values", "items"})


def expand(text: str) -> str:
    """The text with each `${VARIABLE}` replaced by its value."""
    try:
        return VARIABLE.sub(lambda found: os.environ[found[1]], text)
    except KeyError as missing:
        raise InputError(f"The environment variable {missing.args[0]} is not set. Set it for domdrift.") from None


def variable_values(template: str) -> dict[str, str]:
    """Return the value of each variable that the template names, with its `${NAME}`."""
    return {os.environ[name]: f"${{{name}}}" for name in VARIABLE.findall(template) if name in os.environ}


def conceal(text: str, template: str) -> str:
    """Return the text with the values of the template's variables turned back into their names."""
    return hide_values(text, variable_values(template))


def hidden_record(record: Any) -> Any:
    """Return a record as a command prints it and the API sends it."""
    hidden = hide_in(record, keep=_USED_AS_WRITTEN)
    if isinstance(record, Mapping):
        hidden |= {name: hide_texts(record[name]) for name in _DATA if name in record}
    return hidden


def inert_url(url: str) -> str:
    """The same address, spelt so that a stranger's `${NAME}` in it cannot send out an environment variable."""
    return VARIABLE.sub(r"$%7B\1%7D", url)


def fit_to_quote(typed: str) -> str:
    """For text that may be a mistyped URL, where a password can hold anything."""
    return re.sub(r"^((?:\w+://)?)[^/@\s]*:(?!//).*@", rf"\1{HIDDEN}@", typed, flags=re.DOTALL)


def without_login(url: str) -> str:
    return re.sub(r"^([^/?#]*//)[^/?#]*@", r"\1", url)
