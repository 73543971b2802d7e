"""Reads, writes and queries XML. A document that declares entities is refused."""

import io
from decimal import Decimal
from typing import Any

import exact
import xmltodict
from defusedxml import ElementTree


def trimmed(text: str) -> str:
    return text.lstrip("\ufeff \t\r\n")


def to_json(text: str, arrays: "list[str] | None" = None) -> dict[str, Any]:
    return {"data": xmltodict.parse(trimmed(text), force_list=arrays, disable_entities=True)}


def from_json(data: Any, root: str = "") -> dict[str, Any]:
    if root:
        data = {root: {"item": data} if isinstance(data, list) else data}
    elif not isinstance(data, dict) or len(data) != 1 or isinstance(next(iter(data.values())), list):
        raise ValueError("XML has exactly one root element: name it with root")
    text = xmltodict.unparse(data, pretty=True, indent="  ")
    try:
        xmltodict.parse(text)
    except Exception as error:
        raise ValueError(f"a key is no XML name, or a value holds a control character: {error}") from None
    return {"text": text + "\n"}


def xpath(text: str, query: str, namespaces: "dict[str, str] | None" = None) -> dict[str, Any]:
    import elementpath

    events = ElementTree.iterparse(io.StringIO(trimmed(text)), events=["start-ns"])
    declared = dict(reversed([namespace for _, namespace in events]))
    root = events.root
    if not root.tag.startswith("{"):
        declared.pop("", None)
    found = elementpath.select(root, query, {**declared, **(namespaces or {})})
    return {"data": [value_of(item) for item in (found if isinstance(found, list) else [found])]}


def value_of(item: Any) -> Any:
    if hasattr(item, "itertext"):
        return "".join(item.itertext())
    if isinstance(item, Decimal):
        return exact.number(str(item))
    return item if isinstance(item, (bool, int, float)) else str(item)
