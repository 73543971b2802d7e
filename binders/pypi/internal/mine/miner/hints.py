"""Translates a type annotation into JSON Schema. The empty schema stands for all that it cannot."""

from __future__ import annotations

import ast
import json
from typing import Any

from .bindings import last_name
from .definitions import Class
from .scope import Scope
from .signature import fields, record_marks
from .values import Alias, Live

Schema = dict[str, Any]

# Aliases can refer to themselves, or double in size at each step.
MAX_DEPTH, MAX_STEPS = 8, 200
MAX_LITERAL = 500

SIMPLE = {
    "str": "string",
    "LiteralString": "string",
    "Text": "string",
    "int": "integer",
    "SupportsIndex": "integer",
    "float": "number",
    "bool": "boolean",
}
# The tag of a value that JSON lacks, as in {"$bytes": "aGk="}.
TAGGED = {
    **{name: name.lower() for name in ("bytes", "date", "time", "datetime", "timedelta")},
    **{name: name.lower() for name in ("Decimal", "Fraction", "UUID", "Path")},
    "PathLike": "path",
    "PurePath": "path",
}
ARRAYS = frozenset({"list", "List", "Sequence", "MutableSequence", "Iterable", "Collection"})
OBJECTS = frozenset({"dict", "Dict", "Mapping", "MutableMapping"})
WRAPPERS = frozenset({"Annotated", "Final", "Required", "NotRequired", "ReadOnly", "InitVar"})


def literal(node: ast.expr | None) -> Any:
    """The JSON value of a short literal, or else an ellipsis."""
    try:
        text = json.dumps(ast.literal_eval(node), allow_nan=False) if node else ""
        return json.loads(text) if 0 < len(text) <= MAX_LITERAL else ...
    except (ValueError, TypeError, RecursionError, OverflowError):
        return ...


def any_of(schemas: list[Schema]) -> Schema:
    options: list[Schema] = []
    for option in (option for schema in schemas for option in schema.get("anyOf", [schema])):
        if option not in options:
            options.append(option)
    if {} in options:
        return {}
    return options[0] if len(options) == 1 else {"anyOf": options}


def schema_of(annotation: ast.expr, scope: Scope) -> Schema:
    try:
        return _Translation().of(annotation, scope, 0)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}


class _Translation:
    def __init__(self) -> None:
        self._steps = 0

    def of(self, node: ast.expr, scope: Scope, depth: int) -> Schema:
        self._steps += 1
        if depth > MAX_DEPTH or self._steps > MAX_STEPS:
            return {}
        if isinstance(node, ast.Constant):
            if isinstance(node.value, str):
                return self.of(ast.parse(node.value.strip(), mode="eval").body, scope, depth + 1)
            return {"type": "null"} if node.value is None else {}
        if isinstance(node, ast.BinOp):
            return any_of([self.of(side, scope, depth) for side in (node.left, node.right)])
        head, args = node, []
        if isinstance(node, ast.Subscript):
            head, args = node.value, node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        value = scope.evaluate(head)
        if isinstance(value, Alias):
            return self.of(value.node, value.scope, depth + 1)
        if isinstance(value, Class):
            return self._typed_dict(value, depth) if "TypedDict" in record_marks(value) else {}
        name = last_name(head)
        if isinstance(value, Live):
            name = str(getattr(value.obj, "_name", None) or getattr(value.obj, "__name__", name))
        return self._standard(name, args, scope, depth)

    def _standard(self, name: str, args: list[ast.expr], scope: Scope, depth: int) -> Schema:
        if name in SIMPLE:
            return {"type": SIMPLE[name]}
        if name in TAGGED:
            return _tagged(TAGGED[name], {"type": "string"})
        if name == "Literal":
            members = [literal(arg) for arg in args]
            return {"enum": members} if members and ... not in members else {}
        if name in WRAPPERS:
            return self.of(args[0], scope, depth) if args else {}
        parts = [self.of(arg, scope, depth + 1) for arg in args]
        if name in ("Union", "Optional") and parts:
            return any_of(parts + ([{"type": "null"}] if name == "Optional" else []))
        if name in OBJECTS:
            return {"type": "object", **({"additionalProperties": parts[1]} if any(parts[1:2]) else {})}
        array: Schema = {"type": "array", **({"items": parts[0]} if any(parts[:1]) else {})}
        if name in ARRAYS:
            return array
        if name in ("set", "Set", "AbstractSet", "frozenset", "FrozenSet"):
            return _tagged("set", array)
        if name in ("tuple", "Tuple"):
            if args and getattr(args[-1], "value", None) is not ...:
                array = {
                    "type": "array",
                    "prefixItems": parts,
                    "minItems": len(parts),
                    "maxItems": len(parts),
                }
            return any_of([array, _tagged("tuple", {"type": "array"})])
        return {}

    def _typed_dict(self, cls: Class, depth: int) -> Schema:
        members = fields(cls)
        return {
            "type": "object",
            "properties": {
                p.name: self.of(p.annotation, p.scope, depth + 2) for p in members if p.annotation and p.scope
            },
            "required": [p.name for p in members if not p.default],
        }


def _tagged(tag: str, content: Schema) -> Schema:
    return {"type": "object", "properties": {"$" + tag: content}, "required": ["$" + tag]}
