"""Writes the JSON Schema of a call's input."""

from __future__ import annotations

from typing import Any

from .hints import Schema, any_of, literal, schema_of
from .signature import EITHER, KEYWORD, KEYWORDS, POSITIONAL, VARIADIC, Call, Parameter, show

MAX_FORMS = 8


def input_schema(call: Call, constructor: Call | None = None) -> Schema:
    """An instance method also takes "self": the input of its class's constructor."""
    if not call.forms or len(call.forms) > MAX_FORMS:
        return {"type": "object"}
    schemas = []
    for form in call.forms:
        named = [p for p in form if p.kind in (EITHER, KEYWORD)]
        needs_position = any(p.kind == POSITIONAL and not p.default for p in form)
        takes_position = any(p.kind in (POSITIONAL, VARIADIC) for p in form)
        # An object with no other keys than these two is not read as named arguments.
        reserved = any(p.name in ("args", "kwargs") for p in named)
        if (
            not needs_position
            and not reserved
            and (not takes_position or any(p.kind == EITHER for p in form))
        ):
            schemas.append(_by_name(form, (EITHER, KEYWORD), constructor))
        if takes_position or reserved:
            schemas.append(_split(form, constructor))
    return {"type": "object", **any_of(schemas)}


def _by_name(form: list[Parameter], kinds: tuple[int, ...], constructor: Call | None) -> Schema:
    named = [p for p in form if p.kind in kinds]
    properties = {p.name: _parameter(p) for p in named}
    required = [p.name for p in named if not p.default]
    if constructor:
        properties["self"] = {"description": "The constructor's arguments, as an array or an object."}
        if constructor.forms and all(any(map(_required, each)) for each in constructor.forms):
            required.append("self")
    rest = next((_parameter(p) or True for p in form if p.kind == KEYWORDS), False)
    schema: Schema = {"type": "object", "properties": properties, "additionalProperties": rest}
    return {**schema, "required": required} if required else schema


def _required(parameter: Parameter) -> bool:
    return not parameter.default and parameter.kind not in (VARIADIC, KEYWORDS)


def _split(form: list[Parameter], constructor: Call | None) -> Schema:
    """The form {"args": [...], "kwargs": {...}}. All that comes before *args goes by position."""
    rest = next((p for p in form if p.kind == VARIADIC), None)
    ordered = [p for p in form if p.kind <= (EITHER if rest else POSITIONAL)]
    args: Schema = {"type": "array", "items": (_parameter(rest) or True) if rest else False}
    if ordered:
        args["prefixItems"] = [{"title": p.name, **_parameter(p)} for p in ordered]
    if least := sum(map(_required, ordered)):
        args["minItems"] = least
    kwargs = _by_name(form, (KEYWORD,) if rest else (EITHER, KEYWORD), constructor)
    schema: Schema = {"type": "object", "properties": {"args": args, "kwargs": kwargs}}
    required = [key for key, needed in (("args", least), ("kwargs", "required" in kwargs)) if needed]
    return {**schema, "additionalProperties": False, **({"required": required} if required else {})}


def _parameter(parameter: Parameter) -> Schema:
    schema: Schema = {}
    if parameter.annotation and parameter.scope:
        schema = schema_of(parameter.annotation, parameter.scope)
        if not schema and (text := show(parameter.annotation)) not in ("Any", "object"):
            schema = {"description": f"Python type: {text}"}
    default: Any = literal(parameter.default)
    if default is ...:
        return schema
    # A default is always allowed, though annotations often leave out None.
    if schema.keys() - {"description"} and not _plainly_allows(schema, default):
        schema = any_of([schema, {"type": "null"} if default is None else {"const": default}])
    return {**schema, "default": default}


def _plainly_allows(schema: Schema, value: object) -> bool:
    if "anyOf" in schema:
        return any(_plainly_allows(option, value) for option in schema["anyOf"])
    if "enum" in schema:
        return any(value == member and type(value) is type(member) for member in schema["enum"])
    if isinstance(value, list):
        fits = all(_plainly_allows(schema.get("items", {}), member) for member in value)
        return not schema or (fits and schema.get("type") == "array" and "minItems" not in schema)
    if isinstance(value, dict):
        return not schema or (not value and schema.get("type") == "object" and "required" not in schema)
    kinds = {bool: ["boolean"], int: ["integer", "number"], float: ["number"], str: ["string"]}
    return not schema or schema.get("type") in kinds.get(type(value), ["null"])
