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
_SHORTEST_SEAM = 4  # Characters.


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
    """Return edits to another method and its text, if the literal is this call's alone and so has no other user."""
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
    """Return the edits that make the literals give the text. What was worked out at run time must stay.

    The least shared literal takes the whole change if it can. Otherwise each takes the part that falls within it.
    """
    pieces = [piece for piece in literal.pieces if piece.text]
    literals = list(dict.fromkeys(p.literal for p in sorted(pieces, key=lambda piece: piece.depth) if p.literal))
    for free in (literals[:1], literals, *([shared] for shared in literals[1:])):
        if (texts := _shared_out(pieces, free, text)) is None:
            continue
        changes: dict[Expression, dict[Piece, str]] = {}
        for piece, new in texts.items():
            if piece.literal and new != piece.text:
                changes.setdefault(piece.literal, {})[piece] = new
        edits = [_literal_edit(*change) for change in changes.items()]
        return None if None in edits else [edit for edit in edits if edit]
    return None


def _shared_out(pieces: list[Piece], free: list[Expression], text: str) -> dict[Piece, str] | None:
    """Return the new text of each free piece. Beside a fixed piece it keeps its character, such as a bracket."""
    pattern = ""
    for number, piece in enumerate(pieces):
        if piece.literal not in free:
            pattern += re.escape(piece.text)
            continue
        if number and pieces[number - 1].literal in free:
            seam = _longest_ending("".join(earlier.text for earlier in pieces[:number]), text)
            if len(seam) < _SHORTEST_SEAM:
                return None  # There is no telling where one would end and the next begin.
            pattern += f"(?<={re.escape(seam)})"
        first = piece.text[0] if number and not pieces[number - 1].literal else ""
        last = piece.text[-1] if pieces[number + 1 :] and not pieces[number + 1].literal else ""
        pattern += f"((?={re.escape(first)}).+?(?<={re.escape(last)}))"
    changing = [piece for piece in pieces if piece.literal in free]
    match = re.fullmatch(pattern, text, re.DOTALL) if len(changing) <= 6 else None
    if not match or len(set(changing)) != len(set(zip(changing, match.groups(), strict=True))):
        return None
    return dict(zip(changing, match.groups(), strict=True))


def _longest_ending(old: str, new: str) -> str:
    """Return the longest ending of `old` that occurs in `new`: `/tr/td` for `//table/tr/td` and `//tr/td/a`."""
    return next((old[start:] for start in range(len(old)) if old[start:] in new), "")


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
    step = _AXIS_STEP.fullmatch(selector.query)
    if not step or step[1] != axis or (step[3] and step[4] != "class"):
        return None
    return SoupFilter(None if step[2] == "*" else step[2], {step[4]: step[6]} if step[4] else {})


def _soup_call(query: TracedQuery, sources: Sources) -> Expression | None:
    """Return the `find` call, or the attribute in `soup.h1`. Without columns, it is told by its constants."""
    place, text = query.stack[0] if query.stack else None, query_text(query)
    calls = []
    for call in bindings_of(query, sources).calls():
        node = call.node
        if not place or call.file != place.file or node not in call.source.nodes_at(place):
            break
        if isinstance(node, ast.Call) and name_of(node).startswith("find"):
            constants = [template_of(part) for given in arguments_of(node) for part in ast.walk(given)]
            calls += [call] * (place.end_column is not None or text in constants)
        elif isinstance(node, ast.Attribute) and [node.attr] == query.arguments and query.method == "find":
            calls.append(call)
    return calls[0] if len(calls) == 1 else None


def _value_edits(query: TracedQuery, old: SoupFilter, new: SoupFilter, sources: Sources) -> list[Edit] | None:
    """Return edits of the filter's strings where they stand, if nothing but strings has to change."""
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
        if not literal or not (value_edits := _literal_edits(literal, after)):
            return None
        edits += value_edits
    return edits


def _find_arguments(call: Expression, new: SoupFilter) -> list[str]:
    """Write the filter as arguments: with a dictionary, `attrs=` or keywords, as the call had."""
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
