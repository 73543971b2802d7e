"""Reads YAML 1.2 without constructing objects, and writes YAML that 1.1 reads alike."""

import io
import re
from typing import Any

import exact
from ruamel.yaml import YAML
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.resolver import VersionedResolver

TAG = "tag:yaml.org,2002:"


def read_text(_: Any, node: Any) -> Any:
    return node.value


def read_float(_: Any, node: Any) -> Any:
    # JSON has no .inf or .nan.
    return exact.number(node.value) if re.fullmatch(r"[-+\d._eE]+", node.value) else node.value


def read_int(constructor: Any, node: Any) -> Any:
    # 0755 is octal in YAML 1.1 and decimal in 1.2, and 01234 is often a postal code.
    return node.value if re.fullmatch(r"[-+]?0\d+", node.value) else constructor.construct_yaml_int(node)


def to_json(text: str, all_documents: bool = False) -> dict[str, Any]:
    yaml = YAML(typ="safe", pure=True)
    readers = {
        "float": read_float,
        "int": read_int,
        "timestamp": read_text,
        "binary": read_text,
        "value": read_text,
    }
    for name, reader in readers.items():
        yaml.constructor.add_constructor(TAG + name, reader)
    documents = exact.plain(list(yaml.load_all(text)))
    if all_documents:
        return {"data": documents}
    documents = [document for document in documents if document is not None]
    if len(documents) > 1:
        raise ValueError(
            f"the text holds {len(documents)} documents: set all_documents to get them as an array"
        )
    return {"data": documents[0] if documents else None}


def from_json(data: Any) -> dict[str, Any]:
    older = VersionedResolver(version=(1, 1))

    def write_text(representer: Any, text: str) -> Any:
        style = None if older.resolve(ScalarNode, text, (True, False)) == TAG + "str" else "'"
        if "\n" in text:
            style = "|" if text.replace("\n", "").isprintable() and text[0] not in " \n" else '"'
        return representer.represent_scalar(TAG + "str", text, style=style)

    def write_float(representer: Any, value: float) -> Any:
        # YAML 1.1 takes 1e-07 for text.
        return representer.represent_scalar(TAG + "float", re.sub(r"^(-?\d+)e", r"\1.0e", repr(value)))

    yaml = YAML(pure=True)
    yaml.width = 1 << 30
    if isinstance(data, dict):
        yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(str, write_text)
    yaml.representer.add_representer(float, write_float)
    yaml.representer.add_representer(type(None), lambda r, _: r.represent_scalar(TAG + "null", "null"))
    written = io.StringIO()
    yaml.dump(data, written)
    return {"text": written.getvalue()}
