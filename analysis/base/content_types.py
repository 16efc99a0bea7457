"""Reads a Content-Type header as a browser does."""

import re

_MEDIA_TYPE = re.compile(r"(?:^|,)\s*([\w!#$&^.+-]+/[\w!#$&^.+-]+)\s*(?=[;,]|$)", re.ASCII)
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE | re.ASCII)


def media_type_of(content_type: str | None) -> str:
    """The last valid one, since repeated headers come joined by commas. Empty if there is none."""
    return str(["", *_MEDIA_TYPE.findall(content_type or "")][-1]).lower()


def charset_of(content_type: str | None) -> str | None:
    return str(found[-1]) if (found := _CHARSET.findall(content_type or "")) else None
