"""A capture as HTML that runs nothing and asks for nothing. Each element carries its number, to be pointed at."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from html import escape
from typing import Any

from turbohtml.clean import OnDisallowed, Policy, sanitize

from analysis.base.format_names import sniff_format
from analysis.base.outages import UnreadableError
from analysis.base.page_input import PageInput
from analysis.dom.html_parser import Element, decode, parse
from analysis.dom.json_parser import parse_json
from analysis.dom.tree import Node
from analysis.dom.xml_parser import XML_NAMESPACE, parse_xml, written_name
from analysis.formats.data.json_tree import json_tree
from analysis.formats.data.xml_format import xml_tree
from analysis.viewing.stylesheets import inline_stylesheets, without_requests

# The dashboard's script reads the first, and sets the second.
NUMBER, _MARK = "data-dd", "data-dd-mark"

_TAGS = frozenset(
    """html head body style a abbr address article aside b bdi bdo big blockquote br button caption center cite code col
    colgroup data dd del details dfn div dl dt em fieldset figcaption figure font footer h1 h2 h3 h4 h5 h6 header hgroup
    hr i img input ins kbd label legend li main mark menu meter nav nobr ol optgroup option output p picture pre
    progress q rp rt ruby s samp section select small span strike strong sub summary sup table tbody td textarea tfoot
    th thead time tr tt u ul var wbr svg g path circle ellipse line polygon polyline rect text tspan""".split()  # noqa: SIM905
)
_DROPPED = frozenset(
    "script noscript template title iframe object embed video audio canvas noframes noembed defs symbol".split()  # noqa: SIM905
)
# No `name`, with which a page could stand in for the properties that the dashboard's script uses.
_ATTRIBUTES = frozenset(
    """id class style lang dir role hidden open title alt src width height align valign bgcolor border cellpadding
    cellspacing colspan rowspan span start color face size nowrap type value placeholder checked selected viewBox d cx
    cy r rx ry x y x1 x2 y1 y2 points fill stroke stroke-width transform""".split()  # noqa: SIM905
)
_PROPERTY = re.compile(r"(?<![\w-])([\w-]{1,80})\s*:")
_LISTING_STYLE = """
body, pre { font: 13px/1.4 monospace; white-space: pre-wrap; overflow-wrap: anywhere; }
div div { margin-left: 2ch; }
"""
_OWN_STYLE = f"""
html, body {{ visibility: visible !important; opacity: 1 !important; }}
html {{ overflow: auto !important; }}
[{_MARK}] {{ outline: 2px solid var(--dd) !important; outline-offset: -1px !important; }}
[{_MARK}=added] {{ --dd: #008a65; }}
[{_MARK}=removed] {{ --dd: #c43c14; }}
[{_MARK}=changed], [{_MARK}=moved] {{ --dd: #d99100; outline-style: dashed !important; }}
[{_MARK}=field] {{ --dd: #0b66a8; background: #cfe6f8 !important; color: #000 !important; }}
[data-dd-pointed] {{ outline: 3px solid #8a55b5 !important; cursor: pointer !important; }}
"""


def sanitised(page_input: PageInput, stylesheets: Mapping[str, str] | None) -> str:
    """With None for `stylesheets`, the page's own styles go too, as they can hide what is sought."""
    body = page_input.body or b""
    if (kind := sniff_format(body, page_input.content_type)) != "html":
        style = f"<style>{_LISTING_STYLE}{_OWN_STYLE}</style>"
        return f'<!doctype html><html lang="en">{style}{_listing(page_input, kind)}'
    root = numbered(page_input)
    inline_stylesheets(root, stylesheets or {})
    styles = [element.attr("style") or "" for element in root.select("[style]")]
    for element in root.select("style"):
        styles.append(element.text)
        element.set_text(without_requests(element.text))
    is_styled = stylesheets is not None
    policy = Policy(
        tags=_TAGS if is_styled else _TAGS - {"style"},
        attributes={"*": _ATTRIBUTES if is_styled else _ATTRIBUTES - {"style", "hidden"}},
        attribute_prefixes=frozenset({"data-", "aria-"}),
        url_schemes=frozenset({"data"}),
        allow_relative_urls=False,
        on_disallowed_tag=OnDisallowed.STRIP,
        remove_with_content=_DROPPED if is_styled else _DROPPED | {"style"},
        transform_tags={"form": "div"},
        custom_element_check=lambda _: True,
        # Any property may stay. It is their values that the library has to look at.
        css_properties=frozenset(name.lower() for text in styles for name in _PROPERTY.findall(text)),
    )
    assert root.parent
    return f"{doctype_of(body)}{sanitize(root.parent, policy)}<style>{_OWN_STYLE}</style>"


def numbered(page_input: PageInput) -> Element:
    """The numbers are the indexes that the `html5` engine gives the same elements."""
    root = parse(page_input.body or b"", page_input.content_type)
    for number, element in enumerate(_in_order(root)):
        for name in [name for name in element.attrs if name.startswith(NUMBER)]:
            del element.attrs[name]
        element.attrs[NUMBER] = str(number)
    return root


def doctype_of(body: bytes) -> str:
    """A page without one is laid out by other rules."""
    return "<!doctype html>" * (b"<!doctype html" in body[:2_000].lower())


def _in_order(root: Element) -> Iterator[Element]:
    pending = [root]
    while pending:
        yield (element := pending.pop())
        pending += reversed([child for child in element if type(child) is Element])


def _listing(page_input: PageInput, kind: str | None) -> str:
    """Return the markup for a body that is not HTML. Each node of JSON or XML carries its index in the tree."""
    body = page_input.body or b""
    with suppress(UnreadableError, RecursionError):
        if kind == "json":
            data = parse_json(body, page_input.content_type)
            return _json_markup(data, json_tree(data).root)
        if kind == "xml":
            root = parse_xml(body, page_input.content_type)
            return _xml_markup(root, xml_tree(root).root)
    if b"\0" in body[:1_000] or body.startswith(b"%PDF"):
        text = "This body is not text. Download it to see it."
    else:
        text = decode(body, page_input.content_type)
    return f"<pre>{escape(text)}</pre>"


def _json_markup(value: Any, node: Node, label: str = "", comma: str = "", key: Node | None = None) -> str:
    """Return a block for a value. `node` is that of an object or an array, and `key` that of the key which holds it."""
    if not isinstance(value, dict | list) or not value:
        return _block(key or node, f"{label}{_json_text(value)}{comma}")
    commas = [","] * (len(value) - 1) + [""]
    inside = []
    if isinstance(value, dict):
        keys = {child.tag: child for child in node.children}
        for (name, inner), after in zip(value.items(), commas, strict=True):
            own = keys[name]
            inside.append(_json_markup(inner, next(iter(own.children), own), f"{_json_text(name)}: ", after, own))
    else:
        items = iter(node.children)
        for inner, after in zip(value, commas, strict=True):
            if isinstance(inner, dict | list):
                inside.append(_json_markup(inner, next(items), comma=after))
            else:
                inside.append(f"<div>{_json_text(inner)}{after}</div>")
    opening, closing = ("{", "}") if isinstance(value, dict) else ("[", "]")
    return _block(key or node, f"{label}{opening}{''.join(inside)}{closing}{comma}")


def _json_text(value: Any) -> str:
    return escape(json.dumps(value, ensure_ascii=False), quote=False)


def _xml_markup(element: Any, node: Node) -> str:
    prefixes = {uri: prefix for prefix, uri in element.nsmap.items()} | {XML_NAMESPACE: "xml"}
    inherited = element.getparent().nsmap if node.parent else {}
    attributes = {}
    for prefix, uri in element.nsmap.items():
        if inherited.get(prefix) != uri:
            attributes[f"xmlns:{prefix}" if prefix else "xmlns"] = uri
    for name, value in element.items():
        attributes[written_name(name, prefixes.get(name[1:].rpartition("}")[0]))] = value
    opening = node.tag + "".join(f' {name}="{value}"' for name, value in attributes.items())
    inside = [escape((element.text or "").strip())]
    for child, child_node in zip(element.iterchildren("*"), node.children, strict=True):
        inside += [_xml_markup(child, child_node), escape((child.tail or "").strip())]
    return _block(node, f"{escape(f'<{opening}>')}{''.join(inside)}{escape(f'</{node.tag}>')}")


def _block(node: Node, markup: str) -> str:
    return f'<div {NUMBER}="{node.index}">{markup}</div>'
