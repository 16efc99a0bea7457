"""Packs a parsed page for storage, so that a capture is parsed once and not again the next day."""

from functools import lru_cache
from hashlib import sha256

import msgpack
import zstandard

from analysis.dom.main_content import Content
from analysis.dom.parsed_page import ParsedPage
from analysis.dom.tree import StructureTree
from analysis.dom.tree_arrays import Columns, StartTag

# A packed tree is written at nearly every change, and only two are kept for a page.
_LEVEL = 1


def fingerprint_of(parsed: ParsedPage) -> str:
    """Equal for two pages that the analysis cannot tell apart: only scripts and other attributes differ."""
    return sha256(_packed(parsed)).hexdigest()[:32]


def pack_tree(parsed: ParsedPage) -> bytes:
    return zstandard.compress(_packed(parsed), _LEVEL)


# A replay asks for the first capture's again and again.
@lru_cache(maxsize=2)
def unpack_tree(packed: bytes) -> ParsedPage:
    """It has no elements, does not count its content, style and script nodes, and gives no sizes."""
    starts, *lists, scope, boilerplate, missing = msgpack.unpackb(zstandard.decompress(packed), use_list=False)
    tree = StructureTree(Columns(list(map(StartTag._make, starts)), *lists))
    return ParsedPage(tree, Content(tree, scope, boilerplate), missing)


@lru_cache(maxsize=1)
def _packed(parsed: ParsedPage) -> bytes:
    """Raise `ANALYSIS_VERSION` with any change here."""
    columns, content = parsed.tree.columns, parsed.content
    lists = columns.start_tags, columns.numbers, columns.parents, columns.depths, columns.sizes, columns.texts
    packed: bytes = msgpack.packb(
        (*lists, content.scope, content.boilerplate, parsed.region_missing), unicode_errors="replace"
    )
    return packed
