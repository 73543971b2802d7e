"""What a name can stand for, as far as reading the source can tell."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .module import Module
    from .scope import Scope


class Value:
    """An object that exists, and of which nothing more is known."""

    # None means that it cannot be told.
    callable: bool | None = None
    # The module that defines it, if that is in a wheel.
    home: Module | None = None

    def __init__(self, home: Module | None = None, callable: bool = False) -> None:
        self.home = home
        if callable:
            self.callable = True

    @property
    def identity(self) -> int:
        """Equal for one object, under whichever name it is reached."""
        return id(self)

    def attr(self, name: str) -> Value | None:
        """None means that there is no such attribute."""
        return Guess()

    def names(self) -> Iterable[str]:
        """The attributes for which there is good evidence."""
        return ()

    def call(self, args: Sequence[Value]) -> Value:
        return Value()


class Guess(Value):
    """An object that may or may not exist: only running the code would tell."""


class Data(Value):
    """An object that is not a function."""

    callable = False


class Property(Data):
    """An attribute that a class computes for each instance. Calling Class.name reads it."""

    def __init__(self, getter: Value | None) -> None:
        self.getter = getter


class Live(Value):
    """A literal, or a real object of the standard library. It is inspected, never called."""

    def __init__(self, obj: object) -> None:
        self.obj = obj
        self.callable = callable(obj)

    @property
    def identity(self) -> int:
        return id(self.obj)

    def attr(self, name: str) -> Value | None:
        try:
            return Live(getattr(self.obj, name))
        except Exception:
            return None

    def names(self) -> Iterable[str]:
        return dir(self.obj)


class Alias(Value):
    """A type expression, such as list[int] or A | B."""

    def __init__(self, node: ast.expr, scope: Scope, origin: Value) -> None:
        self.node, self.scope, self.origin = node, scope, origin

    def attr(self, name: str) -> Value | None:
        return self.origin.attr(name)

    def call(self, args: Sequence[Value]) -> Value:
        return self.origin.call(args)


def strings(value: Value | None) -> list[str] | None:
    """The members of a literal collection of strings, such as __all__."""
    if isinstance(value, Live) and isinstance(value.obj, (list, tuple, set, frozenset, dict)):
        return [member for member in value.obj if isinstance(member, str)]
    return None
