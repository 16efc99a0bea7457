"""Names for files, made from names that can be any text."""

import re
from hashlib import sha256

from analysis.base.secrets import hide


def file_name(name: str, *identity: str) -> str:
    """Readable, safe on any file system, and different for each name and identity."""
    words = re.sub(r"\W+", "-", hide(name).lower())[:50].strip("-") or "page"
    return f"{words}-{sha256(repr((name, *identity)).encode()).hexdigest()[:6]}"
