"""A capture as the analysis sees it, and how it is read into a tree."""

from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256

from analysis.parsing import Parser, charset_of, parse
from analysis.tree import StructureTree, build_tree


@dataclass(frozen=True)
class Sample:
    body: bytes | None
    capture_id: int = 0
    content_type: str | None = None
    status: int | None = None
    error: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    # Two samples that were asked for in different ways are not compared.
    request_key: str | None = None


@dataclass(frozen=True)
class Lens:
    """The user's choices of how a page is looked at. A series is rebuilt when they change."""

    parser: Parser = "fast"

    @property
    def key(self) -> str:
        return sha256(repr(self).encode()).hexdigest()[:16]


def tree_of(sample: Sample, lens: Lens) -> StructureTree:
    return _cached_tree(sample.body or b"", charset_of(sample.content_type), lens)


# A replay needs the first, the previous and the present tree, and should parse each once.
@lru_cache(maxsize=4)
def _cached_tree(body: bytes, charset: str | None, lens: Lens) -> StructureTree:
    return build_tree(parse(body, charset, lens.parser))
