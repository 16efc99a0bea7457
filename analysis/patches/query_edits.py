"""Writes a new selector into the scraper's source, in the style of the call that made the old query."""

import ast
import keyword
import re
from collections.abc import Iterator

from analysis.extraction.selector import Selector
from analysis.items.trace import TracedQuery
from analysis.patches.edit_check import only_traced_queries_differ
from analysis.patches.name_bindings import Expression
from analysis.patches.patch import Edit, apply_edits
from analysis.patches.python_source import Sources, arguments_of, name_of
from analysis.patches.query_literals import Piece, QueryLiteral, bindings_of, literal_of
from analysis.patches.query_spans import query_spans
from analysis.patches.soup_filters import AXES, SoupFilter, filter_for, filter_of
from analysis.patches.string_literals import escaped, quote_in, quoted, rewritten, template_of
from analysis.patches.traced_keys import key_edits, key_places, keys_in
from analysis.patches.traced_selector import is_soup_find, query_text, selector_of, takes_first, xpath_for

_FOR_XPATH = {
    "css": "xpath",
    "cssselect": "xpath",
    "findall": "xpath",
    "find_class": "xpath",
    "CSSSelector": "XPath",
    **{f"{verb}_css": f"{verb}_xpath" for verb in ("add", "replace", "get", "nested")},
}
_ELEMENT_PATH = re.compile(r"""(?:\.|[\w*-]+)(?://?[\w*-]+|\[(?:\d+|@[\w-]+(?:='[^']*'|="[^"]*")?)\])*""")
_AXIS_STEP = re.compile(r"""(?:\./)?([a-z-]+)::([\w*-]+)(?:\[(contains\()?@([\w-]+)(?:=|, )(['"])([^'"]*)\5\)?\])?""")
_FIND_PARAMETERS = frozenset({"name", "attrs", "recursive", "string", "text", "limit"})


def edits_for(query: TracedQuery, selector: Selector, sources: Sources) -> list[Edit] | None:
    """Return the edits that write the selector in, or None if more than this query's own text would have to change."""
    ways = _json_edits if query.library == "json" else _soup_edits if is_soup_find(query) else _edits
    spans = query_spans([query], sources)
    for edits in ways(query, selector, sources):
        changed = apply_edits(sources, edits) if edits else {}
        if changed and only_traced_queries_differ(sources, changed, spans):
            return edits
    return None


def _edits(query: TracedQuery, selector: Selector, sources: Sources) -> Iterator[list[Edit] | None]:
    old, literal, text = selector_of(query), literal_of(query, sources), selector.query
    if not old or not literal:
        return
    if query.method in ("find_class", "get_element_by_id"):
        if named := re.fullmatch(r"\w*\.([\w-]+)" if query.method == "find_class" else r"\w*#([\w-]+)", text):
            yield _literal_edits(literal, named[1])
        elif selector.language == "css":
            yield _swapped(query, sources, literal, text, {"find_class": "cssselect"})
    elif old.language == "xpath":
        is_whole_page = old.finder.lstrip("( ").startswith("/")
        path = text if selector.language == "xpath" else xpath_for(text, "//" if is_whole_page else ".//")
        if path and query.method.startswith("find"):
            if _ELEMENT_PATH.fullmatch(relative := re.sub("^//", ".//", path)):
                yield _literal_edits(literal, relative)
            yield _swapped(query, sources, literal, path, _FOR_XPATH)
        elif path:
            yield _literal_edits(literal, path)
    elif selector.language == "css":
        yield _literal_edits(literal, _for_soup(text) if query.library == "bs4" else text)
    if old.language == "css" and selector.language == "xpath":
        yield _swapped(query, sources, literal, text, _FOR_XPATH)


def _json_edits(query: TracedQuery, selector: Selector, sources: Sources) -> Iterator[list[Edit] | None]:
    texts = keys_in(selector.query) if query.method == "key" else [selector.query]
    yield key_edits(query, texts, sources)
    if len(texts) == 1 and not any(key_places(query, sources)) and (literal := literal_of(query, sources)):
        yield _literal_edits(literal, texts[0])


def _for_soup(css: str) -> str:
    return css.replace(":contains(", ":-soup-contains(")


def _swapped(
    query: TracedQuery, sources: Sources, literal: QueryLiteral, text: str, methods: dict[str, str]
) -> list[Edit] | None:
    """The literal must be this call's alone, or its other users would get a language that they do not know."""
    written = literal.pieces[0].literal
    for call in bindings_of(query, sources).calls():
        node, method = call.node, methods.get(name_of(call.node))
        if method and written and isinstance(node, ast.Call) and written.node in arguments_of(node):
            names = (alias.asname or alias.name for alias in ast.walk(call.source.tree) if isinstance(alias, ast.alias))
            is_known = method in names if isinstance(node.func, ast.Name) else method != "XPath"
            edits = _literal_edits(literal, text)
            return [_renamed(call, node.func, method), *edits] if edits and is_known else None
    return None


def _renamed(call: Expression, function: ast.expr, name: str) -> Edit:
    end = call.source.span(function)[1]
    return Edit(call.file, end - len(name_of(function)), end, name)


def _literal_edits(literal: QueryLiteral, text: str) -> list[Edit] | None:
    """It changes one literal if that will do, and the least shared one. What was worked out at run time must stay."""
    pieces = [piece for piece in literal.pieces if piece.text]
    literals = list(dict.fromkeys(p.literal for p in sorted(pieces, key=lambda piece: piece.depth) if p.literal))
    for free in [*([one] for one in literals), literals]:
        if (texts := _shared_out(pieces, free, text)) is None:
            continue
        edits = [_literal_edit(one, {p: new for p, new in texts.items() if p.literal == one}) for one in free]
        return None if None in edits else [edit for edit in edits if edit]
    return None


def _shared_out(pieces: list[Piece], free: list[Expression], text: str) -> dict[Piece, str] | None:
    """The new text of each piece that may change. Beside a fixed piece it keeps its character, such as a bracket."""
    pattern = ""
    for number, piece in enumerate(pieces):
        if piece.literal not in free:
            pattern += re.escape(piece.text)
            continue
        if number and pieces[number - 1].literal in free:
            return None  # There is no telling where one would end and the next begin.
        first = piece.text[0] if number and not pieces[number - 1].literal else ""
        last = piece.text[-1] if pieces[number + 1 :] and not pieces[number + 1].literal else ""
        pattern += f"((?={re.escape(first)}).+?(?<={re.escape(last)}))"
    changing = [piece for piece in pieces if piece.literal in free]
    found = re.fullmatch(pattern, text, re.DOTALL) if len(changing) <= 6 else None
    if not found or len(set(changing)) != len(set(zip(changing, found.groups(), strict=True))):
        return None
    return dict(zip(changing, found.groups(), strict=True))


def _literal_edit(literal: Expression, texts: dict[Piece, str]) -> Edit | None:
    template = template_of(literal.node) or ""
    for piece in sorted(texts, key=lambda piece: -piece.start):
        template = template[: piece.start] + escaped(texts[piece], piece.style) + template[piece.end :]
    code = rewritten(literal.source.segment(literal.node), template)
    return Edit(literal.file, *literal.source.span(literal.node), code) if code else None


def _soup_edits(query: TracedQuery, selector: Selector, sources: Sources) -> Iterator[list[Edit] | None]:
    old = filter_of(query)
    if query.method in AXES:
        new = _filter_on_axis(selector, AXES[query.method])
    else:
        new = filter_for(selector.query) if selector.language == "css" else None
    call = _soup_call(query, sources)
    if new and (call is None or isinstance(call.node, ast.Call)):
        yield _value_edits(query, old, new, sources)
    if call and new:
        yield _call_edits(call, None, _find_arguments(call, new))
    if call and selector.language == "css" and query.method not in AXES:
        css = quoted(_for_soup(selector.query), quote_in(call.source.segment(call.node)))
        yield _call_edits(call, "select_one" if takes_first(query) else "select", [css, *_limit(call)])


def _filter_on_axis(selector: Selector, axis: str) -> SoupFilter | None:
    found = _AXIS_STEP.fullmatch(selector.query)
    if not found or found[1] != axis or (found[3] and found[4] != "class"):
        return None
    return SoupFilter(None if found[2] == "*" else found[2], {found[4]: found[6]} if found[4] else {})


def _soup_call(query: TracedQuery, sources: Sources) -> Expression | None:
    """The `find` call, or the attribute in `soup.h1`. Without columns, it is told by its constants."""
    place, text = query.stack[0] if query.stack else None, query_text(query)
    found = []
    for call in bindings_of(query, sources).calls():
        node = call.node
        if not place or call.file != place.file or node not in call.source.nodes_at(place):
            break
        if isinstance(node, ast.Call) and name_of(node).startswith("find"):
            constants = [template_of(part) for given in arguments_of(node) for part in ast.walk(given)]
            found += [call] * (place.end_column is not None or text in constants)
        elif isinstance(node, ast.Attribute) and [node.attr] == query.arguments and query.method == "find":
            found.append(call)
    return found[0] if len(found) == 1 else None


def _value_edits(query: TracedQuery, old: SoupFilter, new: SoupFilter, sources: Sources) -> list[Edit] | None:
    """Where only strings change, they are changed where they stand."""
    if old.attributes.keys() != new.attributes.keys() or old.string or old.recursive != new.recursive:
        return None
    pairs = [(old.name, new.name), *((old.attributes[name], value) for name, value in new.attributes.items())]
    edits: list[Edit] = []
    for before, after in pairs:
        if before == after:
            continue
        if not isinstance(before, str) or not isinstance(after, str) or [a for a, _ in pairs].count(before) > 1:
            return None
        literal = literal_of(query, sources, before)
        if not literal or not (found := _literal_edits(literal, after)):
            return None
        edits += found
    return edits


def _find_arguments(call: Expression, new: SoupFilter) -> list[str]:
    """With a dictionary, `attrs=` or keywords, as the call had."""
    quote, node = quote_in(call.source.segment(call.node)), call.node
    given = {word.arg for word in node.keywords} if isinstance(node, ast.Call) else set()
    values = {name: "True" if value is True else quoted(value, quote) for name, value in new.attributes.items()}
    words = {"class_" if name == "class" else name: value for name, value in values.items()}
    arguments = [quoted(new.name, quote)] if new.name else []
    had_dictionary = "attrs" in given or (isinstance(node, ast.Call) and len(node.args) > 1)
    are_words = all(w.isidentifier() and not keyword.iskeyword(w) and w not in _FIND_PARAMETERS for w in words)
    if are_words and not had_dictionary:
        arguments += [f"{word}={value}" for word, value in words.items()]
    elif values:
        pairs = ", ".join(f"{quoted(name, quote)}: {value}" for name, value in values.items())
        arguments.append("attrs=" * ("attrs" in given or not new.name) + f"{{{pairs}}}")
    return [*(arguments or ["True"]), *["recursive=False"] * (not new.recursive), *_limit(call)]


def _limit(call: Expression) -> list[str]:
    words = call.node.keywords if isinstance(call.node, ast.Call) else []
    return [call.source.segment(word) for word in words if word.arg == "limit"]


def _call_edits(call: Expression, method: str | None, arguments: list[str]) -> list[Edit] | None:
    node, text = call.node, ", ".join(arguments)
    if not isinstance(node, ast.Call):
        return [_renamed(call, node, f"{method or 'find'}({text})")]
    spans = [call.source.span(part) for part in node.args] + [call.source.span(word) for word in node.keywords]
    if not spans:
        return None
    edit = Edit(call.file, min(spans)[0], max(spans)[1], text)
    return [_renamed(call, node.func, method), edit] if method else [edit]
