"""Follows the few kinds of expression that decide what a module defines."""

from __future__ import annotations

import ast
import collections
import contextlib
import functools
import operator
import platform
import typing
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .bindings import last_name
from .definitions import Class, Function, Instance, Partial
from .values import Alias, Data, Guess, Live, Property, Value, strings

if TYPE_CHECKING:
    from .scope import Scope

# Keeps `a += a`, line after line, from filling memory.
MAX_MEMBERS = 50_000

COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda a, b: a in b,
    ast.NotIn: lambda a, b: a not in b,
}


def evaluate(scope: Scope, node: ast.expr, before: float) -> Value:
    def part(child: ast.expr) -> Value:
        return evaluate(scope, child, before)

    if isinstance(node, ast.Name):
        return scope.lookup(node.id, before)
    if isinstance(node, ast.Constant):
        return Live(node.value)
    if isinstance(node, ast.Attribute):
        found = part(node.value).attr(node.attr)
        # The module uses the attribute, so it does exist.
        return found if found and not isinstance(found, Guess) else Value()
    if isinstance(node, ast.Call):
        return _call(scope, node, before)
    if isinstance(node, ast.Lambda):
        return Function(node, scope)
    if isinstance(node, (ast.List, ast.Tuple, ast.Set, ast.Dict)):
        return _collection(node, part)
    if isinstance(node, ast.Subscript):
        return _subscript(scope, node, part)
    if isinstance(node, ast.BinOp):
        return _combine(scope, node, part(node.left), part(node.right))
    if isinstance(node, ast.IfExp):
        outcome = truth(scope, node.test, before)
        if outcome is not None:
            return part(node.body if outcome else node.orelse)
        return next((v for v in map(part, (node.body, node.orelse)) if v.callable), Value())
    if isinstance(node, (ast.Compare, ast.BoolOp, ast.UnaryOp)):
        outcome = truth(scope, node, before)
        choice = isinstance(node, ast.BoolOp) and not isinstance(node.values[0], (ast.Compare, ast.UnaryOp))
        return Value() if choice else Data() if outcome is None else Live(outcome)
    return Data()


def truth(scope: Scope, node: ast.expr, before: float) -> bool | None:
    """How a test comes out on this interpreter, or None if that cannot be told."""
    if isinstance(node, ast.UnaryOp):
        inner = truth(scope, node.operand, before) if isinstance(node.op, ast.Not) else None
        return None if inner is None else not inner
    if isinstance(node, ast.BoolOp):
        decisive = isinstance(node.op, ast.Or)
        outcomes = [truth(scope, value, before) for value in node.values]
        return decisive if decisive in outcomes else None if None in outcomes else not decisive
    if isinstance(node, ast.Compare):
        left, right = (evaluate(scope, side, before) for side in (node.left, node.comparators[0]))
        if len(node.ops) == 1 and _fixed(left) and _fixed(right):
            with contextlib.suppress(TypeError):
                return bool(COMPARISONS[type(node.ops[0])](vars(left)["obj"], vars(right)["obj"]))
        return None
    value = evaluate(scope, node, before)
    return bool(vars(value)["obj"]) if _fixed(value) else None


def _fixed(value: Value) -> bool:
    """A list or a dict may have been changed since it was written, so it decides no test."""
    return isinstance(value, Live) and (value.obj is None or isinstance(value.obj, (str, int, tuple)))


def _collection(node: ast.List | ast.Tuple | ast.Set | ast.Dict, part: Callable[[ast.expr], Value]) -> Value:
    if isinstance(node, ast.Dict):
        table: dict[object, object] = {}
        for key, entry in zip(node.keys, node.values):
            if not isinstance(key, ast.Constant):
                return Data()
            literal = isinstance(entry, (ast.Constant, ast.List, ast.Tuple, ast.Set))
            table[key.value] = getattr(part(entry), "obj", None) if literal else None
        return Live(table)
    members: list[object] = []
    for element in node.elts:
        value = part(element.value if isinstance(element, ast.Starred) else element)
        spread = strings(value) if isinstance(element, ast.Starred) else [getattr(value, "obj", None)]
        if not isinstance(value, Live) or spread is None or len(members) > MAX_MEMBERS:
            return Data()
        members += spread
    return Live(tuple(members) if isinstance(node, ast.Tuple) else members)


def _subscript(scope: Scope, node: ast.Subscript, part: Callable[[ast.expr], Value]) -> Value:
    base = part(node.value)
    if isinstance(base, Live) and isinstance(base.obj, (tuple, str)):
        index = node.slice
        with contextlib.suppress(AttributeError, IndexError, TypeError, ValueError):
            if not isinstance(index, ast.Slice):
                return Live(base.obj[vars(part(index))["obj"]]) if _fixed(part(index)) else Value()
            bounds: list[Any] = [b and ast.literal_eval(b) for b in (index.lower, index.upper, index.step)]
            return Live(base.obj[slice(*bounds)])
    return Alias(node, scope, base) if _is_type(base) else Value()


def _is_type(value: Value) -> bool:
    return isinstance(value, (Class, Alias)) or (isinstance(value, Live) and bool(value.callable))


def _combine(scope: Scope, node: ast.BinOp, left: Value, right: Value) -> Value:
    if isinstance(node.op, ast.BitOr) and (_is_type(left) or _is_type(right)):
        return Alias(node, scope, Data())
    first, second = strings(left), strings(right)
    if first is None or second is None or len(first) + len(second) > MAX_MEMBERS:
        return Data()
    if isinstance(node.op, ast.Sub):
        dropped = set(second)
        return Live([name for name in first if name not in dropped])
    return Live(first + second) if isinstance(node.op, (ast.Add, ast.BitOr)) else Data()


def _call(scope: Scope, node: ast.Call, before: float) -> Value:
    callee = evaluate(scope, node.func, before)
    args = [evaluate(scope, arg, before) for arg in node.args]
    if not isinstance(callee, Live):
        return callee.call(args)
    function = callee.obj
    if function is dict and node.keywords and not args and all(k.arg for k in node.keywords):
        return Live({keyword.arg: None for keyword in node.keywords})
    if function is functools.partial and args:
        return Partial(args[0], len(args) - 1, {k.arg: k.value for k in node.keywords if k.arg})
    if function is typing.cast and len(args) == 2:
        return args[1]
    if function is property:
        return Property(args[0] if args else None)
    if function in (staticmethod, classmethod) and args and isinstance(args[0], Function):
        method = Function(args[0].node, args[0].scope)
        method.decorators = [last_name(node.func)]
        return method
    if function in (staticmethod, classmethod, functools.update_wrapper, functools.lru_cache) and args:
        return args[0] if args[0].callable else Value()
    if function is collections.namedtuple or (function is type and len(args) == 3):
        return Value(callable=True)
    return _standard_call(function, args)


def _standard_call(function: object, args: list[Value]) -> Value:
    """The result of a call into the standard library. Only a fixed few are really made."""
    literals = [arg.obj for arg in args if isinstance(arg, Live)]
    if function in (platform.system, platform.machine, platform.python_implementation) and callable(function):
        return Live(function())
    if function in (list, tuple, set, frozenset, sorted) and len(args) == 1:
        members = strings(args[0])
        return Data() if members is None else Live(members)
    if function in (getattr, hasattr) and len(args) > 1:
        name = getattr(args[1], "obj", None)
        found = args[0].attr(name) if isinstance(name, str) else Guess()
        if function is hasattr:
            return Live(found is not None) if isinstance(args[0], Live) and isinstance(name, str) else Data()
        return Value() if isinstance(found, Guess) else found or (args[2] if len(args) > 2 else Value())
    receiver, method = getattr(function, "__self__", None), getattr(function, "__name__", "")
    if isinstance(receiver, (str, list)) and len(literals) == len(args):
        if method in ("startswith", "endswith", "lower", "split", "copy") and callable(function):
            with contextlib.suppress(TypeError, ValueError):
                return Live(function(*literals))
        return Data()
    return Instance(Live(function)) if isinstance(function, type) and function is not type else Value()
