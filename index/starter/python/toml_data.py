"""Reads, writes and edits TOML."""

from typing import Any

import exact
import tomli
import tomlkit


def to_json(text: str) -> dict[str, Any]:
    return {"data": exact.plain(tomli.loads(text.removeprefix("\ufeff"), parse_float=exact.number))}


def refuse_null(value: Any, path: str) -> None:
    if value is None:
        raise ValueError(f"{path} is null, which TOML cannot hold: remove it or give it a value")
    if isinstance(value, (dict, list)):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            refuse_null(member, f"{path}.{key}")


def from_json(data: dict[str, Any]) -> dict[str, Any]:
    refuse_null(data, "data")
    return {"text": tomlkit.dumps(data)}


def set_value(text: str, key: str, value: Any) -> dict[str, Any]:
    refuse_null(value, "value")
    try:
        *parents, last = (part.key for part in tomlkit.key_value(f"{key} = 0")[0])
    except ValueError:
        raise ValueError(f'{key!r} is not a TOML key: write it as tool.name or tool."other name"') from None
    table = document = tomlkit.parse(text.removeprefix("\ufeff"))
    for name in parents:
        if name not in table:
            table[name] = {}
        table = table[name]
        if not isinstance(table, dict):
            raise ValueError(f"cannot set {key}: {name} is not a table")
    table[last] = value
    return {"text": tomlkit.dumps(document)}
