"""Queries, compares, patches and repairs JSON."""

import json
import re
from typing import Any

import exact
import jmespath
import jsonpatch


def query(data: Any, query: str) -> dict[str, Any]:
    return {"data": jmespath.search(query, data)}


def diff(data: Any, other: Any) -> dict[str, Any]:
    operations = jsonpatch.make_patch(data, other).patch
    return {"patch": operations, "changed": bool(operations)}


def patch(data: Any, patch: list[dict[str, Any]]) -> dict[str, Any]:
    for i, operation in enumerate(patch):
        try:
            data = jsonpatch.apply_patch(data, [operation], in_place=True)
        except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException) as error:
            raise ValueError(f"patch[{i}], {operation['op']} {operation['path']}: {error!s:.300}") from None
    return {"data": data}


def repair(text: str) -> dict[str, Any]:
    try:
        data = json.loads(text.removeprefix("\ufeff"), parse_float=exact.number, parse_constant=str)
        return {"data": data, "changed": False}
    except json.JSONDecodeError:
        import json_repair

    data = json_repair.loads(text, skip_json_loads=True)
    if data == "":
        raise ValueError("the text holds nothing that resembles JSON")
    written = json.dumps(data)
    for numeral in re.findall(r"(?<!\d)\d+\.\d+", text):
        if isinstance(exact.number(numeral), str) and numeral not in written:
            raise ValueError(f"repairing would round {numeral}: put it in quotes")
    return {"data": data, "changed": True}
