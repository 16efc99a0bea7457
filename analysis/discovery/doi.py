"""The DOI of the paper that a page is about. One in its text is passed over, as that may be a reference."""

import re
from urllib.parse import unquote, urlsplit

from analysis.base.page_input import PageInput
from analysis.dom.html_parser import parse

_DOI = re.compile(r"(?<![\w.])10\.\d{4,9}/[^\s\"]+")
_NAMES = ("citation_doi", "bepress_citation_doi", "prism.doi", "dc.identifier.doi", "dc.identifier")
_VIEW = re.compile(r"/(?:full|abstract|meta|e?pdf)?$")


def doi_of(url: str, page_input: PageInput | None) -> str | None:
    metas = parse(page_input.body or b"", page_input.content_type).select("meta[name]") if page_input else []
    named = [
        meta.attr("content") or "" for name in _NAMES for meta in metas if (meta.attr("name") or "").lower() == name
    ]
    found = (_DOI.search(unquote(text)) for text in (*named, _VIEW.sub("", urlsplit(url).path)))
    return next((doi[0] for doi in found if doi), None)
