"""Whether a place in the source belongs to a helper that other scrapers use too."""

import ast
import re
from collections.abc import Collection
from pathlib import PurePosixPath
from typing import NamedTuple

from analysis.items.trace import Place
from analysis.patches.python_source import Sources, name_of, read_source

# A site's scraper often has a few subclasses for the site's other sections. A framework's base class has many.
_MOST_SUBCLASSES = 10


class Users(NamedTuple):
    """The files, apart from the scraper's own and its tests, that use what is defined at some place."""

    files: list[str]
    is_class: bool = False

    def unknown(self, registered: Collection[str]) -> list[str]:
        """Return those on which a patch cannot be tried, and for whose sake the place is left alone."""
        others = [file for file in self.files if file not in registered]
        return [] if self.is_class and len(others) <= _MOST_SUBCLASSES else others


def other_users(place: Place, sources: Sources, own_files: Collection[str]) -> Users:
    source, path = read_source(sources.get(place.file, b"")), PurePosixPath(place.file)
    statements = source.tree.body if source else []
    statement = next((one for one in statements if one.lineno <= place.line <= (one.end_lineno or 0)), None)
    if not (name := _defined_by(statement)):
        return Users([])
    module = path.parent.name if path.stem == "__init__" else path.stem
    imports = re.compile(rb"^\s*(?:from|import)\b.*\b%s\b" % re.escape(module.encode()), re.MULTILINE).search
    uses = re.compile(rb"\b%s\b" % re.escape(name.encode())).search
    users = [
        file
        for file, text in sources.items()
        if _may_be_scraper(file) and file not in (*own_files, place.file) and imports(text) and uses(text)
    ]
    return Users(users, isinstance(statement, ast.ClassDef))


def _defined_by(statement: ast.stmt | None) -> str:
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return name
        case ast.Assign([target, *_]) | ast.AnnAssign(target):
            return name_of(target)
    return ""


def _may_be_scraper(file: str) -> bool:
    return file.endswith(".py") and not re.search(r"(^|/)(tests?/|test_|conftest|__init__|__main__)|_test\.py$", file)
