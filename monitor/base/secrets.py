"""Secrets: read from the environment at the moment of use, and kept out of what is shown or stored."""

import os
import re
from urllib.parse import quote

from analysis.base.errors import InputError

VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
HIDDEN = "***"
# Anything shorter would be found, and hidden, all over ordinary text.
_SHORTEST_SECRET = 4


def expand(text: str) -> str:
    """The text with each `${VARIABLE}` replaced by its value."""
    try:
        return VARIABLE.sub(lambda found: os.environ[found[1]], text)
    except KeyError as missing:
        raise InputError(f"The environment variable {missing.args[0]} is not set. Set it for domdrift.") from None


def conceal(text: str, template: str) -> str:
    """The text with the values of the template's variables turned back into their names."""
    for name in VARIABLE.findall(template):
        if len(value := os.environ.get(name, "")) >= _SHORTEST_SECRET:
            for spelling in {value, quote(os.fsencode(value)), quote(os.fsencode(value), safe="")}:
                text = text.replace(spelling, f"${{{name}}}")
    return text


def inert_url(url: str) -> str:
    """The same address, spelt so that a stranger's `${NAME}` in it cannot send out an environment variable."""
    return VARIABLE.sub(r"$%7B\1%7D", url)


def masked(value: str) -> str:
    """For showing a value that may be secret: only the names of its variables."""
    return " ".join(found[0] for found in VARIABLE.finditer(value)) or HIDDEN


def fit_to_quote(typed: str) -> str:
    """For text that may be a mistyped URL, where a password can hold anything."""
    return re.sub(r"^((?:\w+://)?)[^/@\s]*:(?!//).*@", rf"\1{HIDDEN}@", typed, flags=re.DOTALL)


def without_login(url: str) -> str:
    return re.sub(r"^([^/?#]*//)[^/?#]*@", r"\1", url)
