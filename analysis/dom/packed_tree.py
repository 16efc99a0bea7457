"""An outline is a view in a form that can be stored, so that a capture is parsed once and not again the next day."""

from functools import lru_cache
from hashlib import sha256

import msgpack
import zstandard

from analysis.dom.main_content import Content
from analysis.dom.parsed_page import View
from analysis.dom.tree import StructureTree
from analysis.dom.tree_arrays import Columns, StartTag

# An outline is written at nearly every change, and only two are kept for a page.
_LEVEL = 1


def fingerprint_of(view: View) -> str:
    """Equal for two views that the analysis cannot tell apart: only scripts and other attributes differ."""
    return sha256(_packed(view)).hexdigest()[:32]


def outline_of(view: View) -> bytes:
    return zstandard.compress(_packed(view), _LEVEL)


# A replay asks for the first capture's again and again.
@lru_cache(maxsize=2)
def view_in(outline: bytes) -> View:
    """It has no elements, does not count its content, style and script nodes, and gives no vitals."""
    starts, *lists, scope, furniture, missing = msgpack.unpackb(zstandard.decompress(outline), use_list=False)
    tree = StructureTree(Columns(list(map(StartTag._make, starts)), *lists))
    return View(tree, Content(tree, scope, furniture), missing)


@lru_cache(maxsize=1)
def _packed(view: View) -> bytes:
    """Raise `ANALYSIS_VERSION` with any change here."""
    columns, content = view.tree.columns, view.content
    lists = columns.start_tags, columns.numbers, columns.parents, columns.depths, columns.sizes, columns.texts
    packed: bytes = msgpack.packb((*lists, content.scope, content.furniture, view.region_missing))
    return packed
