"""Finds what "module:attr.path" names, and calls it."""

import sys

from .arguments import split
from .refusal import Refusal, bad_input

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def find_module(name: str) -> object:
    """Gives None if the module is absent. If it fails to import another, that is its own error."""
    try:
        __import__(name)
    except ModuleNotFoundError as error:
        if error.name and (name + ".").startswith(error.name + "."):
            return None
        raise
    return sys.modules[name]


def member(owner: object, owner_name: str, name: str) -> object:
    try:
        return getattr(owner, name)
    except AttributeError:
        submodule = find_module(f"{owner_name}.{name}") if hasattr(owner, "__path__") else None
    if submodule is None:
        from .failures import no_such_member

        raise no_such_member(owner, owner_name, name)
    return submodule


def needs_instance(owner: type, name: str) -> bool:
    """Tells methods and properties from class methods, static methods and nested classes."""
    for base in owner.__mro__:
        if name in vars(base):
            kind = type(vars(base)[name])
            unbound = issubclass(kind, (staticmethod, classmethod, type(vars(dict)["fromkeys"])))
            # A decorator around a class method leaves it bound to the class.
            bound = getattr(getattr(owner, name), "__self__", None) is owner
            return hasattr(kind, "__get__") and not unbound and not bound
    return False


def apply(function: "Any", name: str, args: "list[object]", kwargs: "dict[str, object]") -> object:
    try:
        return function(*args, **kwargs)
    except TypeError as error:
        from .failures import blame_input

        blame_input(error, function, name, args, kwargs)
        raise


class Target:
    def __init__(self, target: str) -> None:
        self.name, _, path = target.partition(":")
        self.value = find_module(self.name)
        if self.value is None:
            raise Refusal("no_such_symbol", "ModuleNotFoundError", f"there is no module {self.name}")
        for attribute in path.split("."):
            self.owner, self.value = self.value, member(self.value, self.name, attribute)
            self.name += "." + attribute

    def call(self, args: "list[object]", kwargs: "dict[str, object]") -> object:
        value = self.value
        owner_name, _, attribute = self.name.rpartition(".")
        if isinstance(self.owner, type) and needs_instance(self.owner, attribute):
            recipe = kwargs.pop("self", [])
            arguments = split(recipe if isinstance(recipe, (list, dict)) else [recipe])
            instance = apply(self.owner, f'{owner_name} (whose arguments go in "self")', *arguments)
            value = getattr(instance, attribute)
            if not callable(value):
                if args or kwargs:
                    raise bad_input(f'{self.name} is a property, so it takes only "self"')
                return value
        if not callable(value):
            message = f"{self.name} is of type {type(value).__name__}, not a function"
            raise Refusal("no_such_symbol", "TypeError", message)
        return apply(value, self.name, args, kwargs)
