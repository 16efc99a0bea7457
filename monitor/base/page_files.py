"""Reads a page that was saved as a file."""

import gzip
import zlib
from pathlib import Path

from analysis.base.errors import InputError
from analysis.base.plain_text import in_bytes

DEFAULT_MAX_BODY = 25_000_000


def is_file(reference: str) -> bool:
    """True of a pipe too, as in `diff <(curl URL) old.html`."""
    try:
        return Path(reference).exists() and not Path(reference).is_dir()
    except (OSError, ValueError):
        return False


def read_page_file(file: Path, max_body: int = DEFAULT_MAX_BODY) -> bytes:
    """A name that ends in .gz is unpacked."""
    try:
        with gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb") as stream:
            body = stream.read(max_body + 1)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{file} cannot be read: {cause}. Check the file and its permissions.") from None
    if len(body) > max_body:
        raise InputError(f"{file} is larger than fetch.max_body ({in_bytes(max_body)}). Check that it is a page.")
    return body
