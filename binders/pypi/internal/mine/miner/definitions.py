"""Functions, classes and their instances, as the source defines them."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from .bindings import DEFS, Def, last_name
from .values import Alias, Guess, Live, Property, Value

if TYPE_CHECKING:
    from .scope import Scope

MAX_LINEAGE = 64
PROPERTY_ENDINGS = ("property", "attr", "attribute", "readonly", "setter", "getter", "deleter")


def define(node: Def, scope: Scope, twins: Sequence[Def]) -> Value:
    """The value of a def. Its twins are the defs of that name so far. Other decorators change nothing."""
    if any(last_name(d).lower().endswith(PROPERTY_ENDINGS) for d in node.decorator_list):
        return Property(Function(twins[0], scope))
    function = Function(node, scope)
    if "overload" in function.decorators:
        function.overloads = [t for t in twins if "overload" in map(last_name, t.decorator_list)]
    return function


class Function(Value):
    callable = True

    def __init__(self, node: Def | ast.Lambda, scope: Scope) -> None:
        self.node, self.scope, self.home = node, scope, scope.module
        self.overloads: list[Def] = []
        self.decorators = [last_name(d) for d in getattr(node, "decorator_list", ())]
        self._calling = False

    def attr(self, name: str) -> Value | None:
        if self.decorators:
            return Guess()
        return Value() if self.scope.module.source.assigns(name) else None

    def call(self, args: Sequence[Value]) -> Value:
        """Follows a factory or a decorator to the function or instance that it returns."""
        if self._calling or not isinstance(self.node, ast.FunctionDef) or not self.scope.module.site.spend():
            return Value()
        self._calling = True
        try:
            inner = self.enter(args)
            results = [inner.value(b) for b in inner.block.returns if inner.runs(b) is not False]
        finally:
            self._calling = False
        made = next((r for r in results if isinstance(r, (Function, Class, Instance, Bound, Partial))), None)
        if isinstance(made, Function) and made.scope is inner and made.node.args.vararg:
            # A wrapper of (*args, **kwargs) says less than the function that it wraps.
            wrapped = next((arg for arg in args if isinstance(arg, Function)), None)
            made = Function(wrapped.node, wrapped.scope) if wrapped else made
        result = made or (instance_of(self.node.returns, self.scope) if self.node.returns else Value())
        # A decorator may change the result, and nothing should be refused for a wrong guess.
        return Value() if self.decorators and result.callable is False else result

    def enter(self, args: Sequence[Value] = ()) -> Scope:
        """The function's own scope, during a call."""
        parameters = self.node.args
        positional = [p.arg for p in parameters.posonlyargs + parameters.args]
        given = {name: Value() for name in positional + [p.arg for p in parameters.kwonlyargs]}
        given.update(zip(positional, args))
        return self.scope.child(self.node.body if isinstance(self.node, DEFS) else [], given)


class Bound(Value):
    """A method whose first argument is supplied."""

    callable = True

    def __init__(self, function: Function, receiver: Value) -> None:
        self.function, self.receiver, self.home = function, receiver, function.home

    def call(self, args: Sequence[Value]) -> Value:
        return self.function.call([self.receiver, *args])


class Partial(Value):
    """The result of functools.partial."""

    callable = True

    def __init__(self, target: Value, skipped: int, keywords: dict[str, ast.expr]) -> None:
        self.target, self.skipped, self.keywords = target, skipped, keywords


class Class(Value):
    callable = True

    def __init__(self, node: ast.ClassDef, outer: Scope, order: int) -> None:
        self.node, self.outer, self.home = node, outer, outer.module
        self._order = order
        self._lineage: list[Value] | None = None
        self._bound: dict[str, Bound] = {}

    @cached_property
    def scope(self) -> Scope:
        return self.outer.child(self.node.body)

    @property
    def lineage(self) -> list[Value]:
        """The class and its ancestors, each before its own bases."""
        if self._lineage is None:
            self._lineage = [self]
            ancestors: list[Value] = []
            try:
                for node in self.node.bases:
                    base = self.outer.evaluate(node, self._order)
                    while isinstance(base, Alias):
                        base = base.origin
                    ancestors += base.lineage if isinstance(base, Class) else [base]
            except RecursionError:
                ancestors.append(Value())
            last_places = {a.identity: a for a in reversed(ancestors) if a is not self}
            self._lineage = [self, *reversed(last_places.values())]
            if len(self._lineage) > MAX_LINEAGE:
                self._lineage[MAX_LINEAGE:] = [Value()]
        return self._lineage

    def member(self, name: str) -> tuple[Value, Value] | None:
        """The class that defines name, and the definition."""
        guess = None
        for owner in self.lineage:
            found = owner.scope.find(name) if isinstance(owner, Class) else owner.attr(name)
            if isinstance(found, Guess):
                guess = guess or (owner, found)
            elif found:
                return owner, found
        return guess

    def attr(self, name: str) -> Value | None:
        _, found = self.member(name) or (None, None)
        if isinstance(found, Function) and "classmethod" in found.decorators:
            return self._bound.setdefault(name, Bound(found, self))
        if isinstance(found, Instance) and found.callable is False and found.cls.attr("__get__"):
            return Property(None)
        if found:
            return found
        # Methods are also added after the class statement, by assignment or by setattr.
        sources = (owner.outer.module.source for owner in self.lineage if isinstance(owner, Class))
        if any(s.assigns(name) or (s.quotes(name) and "setattr(" in s.text) for s in sources):
            return Value()
        return None

    def names(self) -> Iterable[str]:
        for owner in self.lineage:
            yield from owner.scope.block.bindings if isinstance(owner, Class) else owner.names()

    def call(self, args: Sequence[Value]) -> Value:
        return Instance(self)


class Instance(Value):
    def __init__(self, cls: Value) -> None:
        self.cls = cls
        self._bound: dict[str, Bound] = {}
        if isinstance(cls, Live):
            self.callable = any("__call__" in vars(base) for base in getattr(cls.obj, "__mro__", ()))
        elif isinstance(cls, Class):
            calls = [
                bool(a.scope.find("__call__")) if isinstance(a, Class) else Instance(a).callable
                for a in cls.lineage
            ]
            self.callable = True if any(calls) else None if None in calls else False

    def attr(self, name: str) -> Value | None:
        found = self.cls.attr(name)
        if isinstance(found, Function) and "staticmethod" not in found.decorators:
            return self._bound.setdefault(name, Bound(found, self))
        if isinstance(found, Property) or (found and not found.callable and not isinstance(found, Guess)):
            return Value()
        if isinstance(found, Live):  # its signature still has self, and it is not this instance's alone
            return Value(callable=True)
        return found or (Guess() if self.cls.attr("__getattr__") or isinstance(self.cls, Live) else None)

    def names(self) -> Iterable[str]:
        return self.cls.names()

    def call(self, args: Sequence[Value]) -> Value:
        method = self.attr("__call__")
        return method.call(args) if method else Value()


def instance_of(annotation: ast.expr, scope: Scope) -> Value:
    """Some object of an annotation's type."""
    name = last_name(annotation)
    if name in ("Final", "ClassVar") and isinstance(annotation, ast.Subscript):
        return instance_of(annotation.slice, scope)
    if name in ("Callable", "type", "Type"):
        return Value(callable=True)
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        annotation = ast.Name(annotation.value, ast.Load())
    cls = scope.evaluate(annotation)
    while isinstance(cls, Alias):
        cls = cls.origin
    known = isinstance(cls, Class) or (isinstance(cls, Live) and isinstance(cls.obj, type))
    return Instance(cls) if known and name not in ("Any", "object") else Value()
