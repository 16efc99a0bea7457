"""Tells when JSON or XML holds an error message in place of the records."""

import re

from analysis.base.outages import Cause, Outage
from analysis.base.plain_text import one_line
from analysis.dom.template import Paths
from analysis.dom.tree import StructureTree
from analysis.formats.data.key_changes import KeyChanges
from analysis.formats.data.key_paths import ancestry, is_in_list, key_name, leaves

# Keys are in English even where their values are not.
_ERROR_KEY = re.compile(r"(?i)(?:.*[:_])?(?:err(?:ors?)?|exception|fault)_?(?:code|message|msg|description|report)?")
_FAILURE = re.compile(
    r"(?i)(?:is_?)?(?:success|ok)=false|(?:status|state|result)=(?:error|fail.*)|(?:http_?)?(?:status)?_?(?:code)?=[45]\d\d"
)
_NOTHING = frozenset({"", "0", "false", "null", "none", "ok", "success"})
_MOST_NODES = 80
_MOST_VALUES_ALONE = 8


def error_alone(tree: StructureTree, paths: Paths) -> Outage | None:
    if not paths[next(iter(paths))].holders and len(paths) == 1 and tree.root.tag == "value":
        return _reply(tree)
    values = [path for path in leaves(paths) if not _is_about_error(paths, path)]
    is_bare = len(values) <= _MOST_VALUES_ALONE and not any(is_in_list(paths, path) for path in values)
    return _reply(tree) if is_bare and _says_error(tree) else None


def error_in_place(tree: StructureTree, changes: KeyChanges) -> Outage | None:
    """It is small, it lacks most of what the page held, and what it has instead is not that under other names."""
    if len(tree) > _MOST_NODES or changes.lost_share < 0.5:
        return None
    old, new = changes.old, changes.new
    lost = [path for path in leaves(old) if path not in new]
    fresh = [path for path in leaves(new) if path not in old]
    moved = {key_name(old, path) for path in lost} & {key_name(new, path) for path in fresh}
    if len(moved) > max(len(lost) / 2, 1):
        return None
    if _says_error(tree):
        return _reply(tree)
    if not changes.breaks():
        return Outage(Cause.EMPTY, "the answer is empty") if len(tree) == 1 and tree.root.tag == "object" else None
    has_records = any(
        is_in_list(new, path) and "object" not in new[path].types and not new[path].is_item for path in fresh
    )
    is_as_large = len(fresh) >= 0.7 * len(lost) and not any(is_in_list(old, path) for path in lost)
    has_words = tree.root.tag == "value" or any({"string", "element"} & set(new[path].types) for path in fresh)
    return _reply(tree) if has_words and not has_records and not is_as_large else None


def _is_about_error(paths: Paths, path: str) -> bool:
    return any(_ERROR_KEY.fullmatch(key_name(paths, step)) for step in ancestry(paths, path))


def _says_error(tree: StructureTree) -> bool:
    if len(tree) > _MOST_NODES:
        return False
    texts = tree.columns.texts
    for node in (node for node in tree.nodes if node.depth <= 4):
        said = " ".join(filter(None, texts[node.index : node.index + node.size])).lower()
        is_count = said.isdecimal() and node.tag.lower().endswith("s")
        if _ERROR_KEY.fullmatch(node.tag) and said not in _NOTHING and not is_count:
            return True
        if _FAILURE.fullmatch(f"{node.tag}={node.text}"):
            return True
    return False


def _reply(tree: StructureTree) -> Outage:
    said = max(tree.columns.texts, key=len)
    return Outage(
        Cause.ERROR_PAGE, "an error message came in place of the records" + f": “{one_line(said, 120)}”" * bool(said)
    )
