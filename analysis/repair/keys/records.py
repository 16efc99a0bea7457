"""The records among which a repair looks for a key that has moved."""

from copy import deepcopy
from functools import cache
from typing import Any

from analysis.dom.xml_parser import drop_default_namespaces, namespaces_of, xpath_nodes
from analysis.extraction.json_values import json_values
from analysis.formats.data.json_format import JsonFormat
from analysis.formats.data.json_tree import json_tree
from analysis.formats.data.key_moves import KeyValues
from analysis.formats.data.xml_format import XmlFormat, xml_tree


class Records(KeyValues):
    """The values or elements that an expression is run on: a whole answer, or its rows."""

    @classmethod
    def of_json(cls, scopes: list[Any]) -> "Records":
        # Or `[]` would flatten a scope that is itself a list.
        paths = JsonFormat().paths(json_tree([{"_": scope} for scope in scopes]), {})
        return cls(paths, cache(lambda path: json_values(path, [{"_": scope} for scope in scopes])))

    @classmethod
    def of_xml(cls, scopes: list[Any]) -> "Records":
        holder = scopes[0].makeelement("_")
        holder.extend(map(deepcopy, scopes))
        drop_default_namespaces(holder)
        prefixes = namespaces_of(holder)

        def values(path: str) -> list[str]:
            found = xpath_nodes(holder, "." + path.removeprefix("/_"), prefixes)
            return [" ".join((one if isinstance(one, str) else one.xpath("string()")).split()) for one in found]

        return cls(XmlFormat().paths(xml_tree(holder), {}), cache(values))
