"""Sitemaps and their indexes, as sitemaps.org describes them."""

import re
from xml.parsers import expat

from analysis.base.errors import InputError, LineError
from monitor.lists.entries import Entry, Sheet

# Many generators leave the & of a query unescaped.
_BARE_AMPERSAND = re.compile(
    r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)", re.DOTALL
)
_START = re.compile(r"(?i)<\?xml\s|<!DOCTYPE|<([\w-]+:)?(urlset|sitemapindex)[\s>/]")
_END = re.compile(r"(?i)</([\w-]+:)?(urlset|sitemapindex)\s*>")
_PAGE, _SITEMAP = ["urlset", "url", "loc"], ["sitemapindex", "sitemap", "loc"]


def read_sitemap(text: str) -> Sheet:
    # Plugins and proxies put comments, warnings and scripts before the declaration and after the root.
    start = found.start() if (found := _START.search(text)) else 0
    end = max((found.end() for found in _END.finditer(text)), default=len(text))
    document, reader = text[start:end], _Reader(text.count("\n", 0, start))
    try:
        reader.parser.Parse(_BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", document), True)
    except expat.ExpatError as error:
        cause = f"this is not well-formed XML: {expat.ErrorString(error.code)}"
        raise LineError(error.lineno + reader.skipped, f"{cause}. Check that the sitemap is whole.") from None
    return reader.sheet


class _Reader:
    def __init__(self, skipped: int) -> None:
        self.skipped = skipped
        self.sheet = Sheet(is_sitemap=True)
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._characters
        self.parser.EntityDeclHandler = self._refuse
        self._path: list[str] = []
        self._text: list[str] = []
        self._prefix = ""
        self._line = 0

    def _start(self, name: str, _: object) -> None:
        if not self._path:
            self._prefix = name[: name.find(":") + 1]
        # Another prefix is an extension's, as in image:loc.
        self._path.append(name.removeprefix(self._prefix).lower())
        if self._path in (_PAGE, _SITEMAP):
            self._text, self._line = [], self.parser.CurrentLineNumber + self.skipped

    def _characters(self, text: str) -> None:
        if self._path in (_PAGE, _SITEMAP):
            self._text.append(text)

    def _end(self, _: str) -> None:
        if self._path in (_PAGE, _SITEMAP):
            found = self.sheet.entries if self._path == _PAGE else self.sheet.sitemaps
            found.append(Entry(self._line, {"url": "".join(self._text)}))
        self._path.pop()

    def _refuse(self, *_: object) -> None:
        raise InputError("it declares XML entities, which are not read. Take its DOCTYPE out.")
