"""A module of a wheel: its source, its stub and its compiled extension, taken together."""

from __future__ import annotations

import ast
import contextlib
import re
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from .bindings import STAR, Import, last_name
from .dynamic import Dynamic
from .native import Binary
from .scope import Scope
from .source import Source
from .values import Guess, Live, Value, strings

if TYPE_CHECKING:
    from .finder import Site


class Module(Value):
    callable = False

    def __init__(self, site: Site, name: str, files: dict[str, str], folders: list[str]) -> None:
        """files maps a suffix to a path, and folders are where its submodules are."""
        self.site, self.name, self.folders, self.home = site, name, folders, self
        self.source = Source(files.get(".py", ""))
        self.stub_source = Source(files.get(".pyi", ""))
        compiled = [path for suffix, path in files.items() if suffix not in (".py", ".pyi")]
        self.binary = Binary(compiled[0], self) if compiled and ".py" not in files else None
        # A stub alone describes a module that an extension makes, or one for type checkers only.
        self.exists = bool(compiled or self.source.path or not files)
        self._exports: dict[bool, dict[str, None]] = {}
        self._searching: set[str] = set()

    @cached_property
    def scope(self) -> Scope:
        return Scope(self.source.tree.body if self.source.tree else [], self)

    @cached_property
    def stub(self) -> Scope:
        return Scope(self.stub_source.tree.body if self.stub_source.tree else [], self, stub=True)

    @cached_property
    def dynamic(self) -> Dynamic:
        return Dynamic(self)

    @cached_property
    def all(self) -> dict[str, None] | None:
        """The names in __all__, if it has one that can be read in full."""
        names = strings(self.scope.find("__all__"))
        if names is None or re.search(r"^[ \t].*__all__(\.append| \+= \[)\(?[a-z_]", self.source.text, re.M):
            return None
        return dict.fromkeys(names)

    @cached_property
    def advertised(self) -> dict[str, None]:
        """What can be read of __all__, in the source or else in the stub."""
        parts = (b.source for b in self.scope.block.bindings.get("__all__", ()))
        nodes = (node for part in parts if isinstance(part, ast.expr) for node in ast.walk(part))
        lists = (node.elts for node in nodes if isinstance(node, (ast.List, ast.Tuple)))
        written = [str(e.value) for elements in lists for e in elements if isinstance(e, ast.Constant)]
        return self.all or dict.fromkeys(written + (strings(self.stub.find("__all__")) or []))

    def attr(self, name: str) -> Value | None:
        if name == "__all__":
            return Value() if self.all is None else Live(list(self.all))
        found = self.scope.find(name) if self.exists else self.stub.find(name)
        if found and found.callable is False and name in self.source.declared_global:
            found = found if isinstance(found, Module) else Value()
        if found:
            return (self.declared(name) or found) if found.callable is None else found
        if name in self._searching:
            return self.submodule(name)
        self._searching.add(name)
        try:
            return self._unbound(name)
        except RecursionError:
            return Guess()
        finally:
            self._searching.discard(name)

    def _unbound(self, name: str) -> Value | None:
        """An attribute that no statement binds."""
        submodule = self.submodule(name)
        if submodule and not self.dynamic.hook:
            return submodule
        evidence = self.dynamic.evidence(name)
        if evidence and evidence.callable is not None:
            return evidence
        if evidence and not isinstance(evidence, Guess):
            return self.declared(name) or submodule or evidence
        if self._stub_offers(name) and (evidence or not self.binary):
            return self.stub.find(name) or submodule
        if evidence and self.stub_source.path and not self.stub.find("__getattr__"):
            return submodule  # the stub is the better guide to a module that makes its own names
        return (evidence and self.scope.find(name, typing=True)) or submodule or evidence

    def _stub_offers(self, name: str) -> bool:
        """Whether the stub says that name exists at run time, and is not one of its own helpers."""
        sources = [binding.source for binding in self.stub.block.bindings.get(name, ())]
        if name in self.advertised or not sources:
            return bool(self.stub.find(name))
        if isinstance(sources[-1], Import):
            lazy = bool(self.dynamic.hook and sources[-1].level and self.folders)  # as lazy_loader reads it
            return lazy or (sources[-1].renamed and sources[-1].name == name)
        decorators = getattr(sources[-1], "decorator_list", ())
        return name[0] != "_" and "type_check_only" not in map(last_name, decorators)

    def declared(self, name: str) -> Value | None:
        """What the module tells type checkers about name."""
        return self.stub.find(name) or self.scope.find(name, typing=True)

    def submodule(self, name: str) -> Value | None:
        return self.site.module(f"{self.name}.{name}") if self.folders else None

    def names(self) -> Iterable[str]:
        names = dict.fromkeys(self._bound(self.scope))
        if self.dynamic.possible:
            names.update(dict.fromkeys(self._bound(self.scope, typing=True)))
            names.update(dict.fromkeys(filter(self._stub_offers, self._bound(self.stub, typing=True))))
            names.update(dict.fromkeys([*self.advertised, *self.dynamic.names()]))
        return names

    def _bound(self, scope: Scope, typing: bool = False) -> Iterable[str]:
        yield from (name for name in scope.block.bindings if name != STAR)
        for star in scope.stars(typing):
            with contextlib.suppress(RecursionError):
                yield from exports(self.target(star), scope.stub)

    def exports(self, stub: bool) -> dict[str, None]:
        """The names that a star import, in a stub or in a source file, takes from this module."""
        if stub not in self._exports:
            self._exports[stub] = {}
            listed = strings(self.stub.find("__all__")) if stub else None
            if listed is None and self.all is not None:
                listed = list(self.all)
            if listed is None:
                # Modules that import each other see this much while the rest is worked out.
                self._exports[stub] = {n: None for n in self.scope.block.bindings if n[0] not in "_*"}
                names = self._bound(self.stub) if stub and self.stub_source.path else self.names()
                listed = [name for name in names if name in self.advertised or self._may_export(name)]
            self._exports[stub] = dict.fromkeys(listed)
        return self._exports[stub]

    def _may_export(self, name: str) -> bool:
        """An __all__ that is computed seldom takes in imports, unless it is made from the namespace."""
        bindings = self.scope.block.bindings
        if "__all__" in bindings and not self._all_is_namespace and name in bindings:
            return name[0] != "_" and not isinstance(bindings[name][-1].source, Import)
        return name[:1] != "_"

    @cached_property
    def _all_is_namespace(self) -> bool:
        return any(call in self.source.text for call in ("dir()", "globals()", "locals()", "vars()"))

    def starred(self, star: Import, name: str, stub: bool) -> Value | None:
        """What one of this module's star imports binds to name."""
        target = self.target(star)
        key = STAR + name
        if not target or key in self._searching or name not in exports(target, stub):
            return None
        self._searching.add(key)
        try:
            return _take(target, name, stub)
        finally:
            self._searching.discard(key)

    def absolute(self, needed: Import) -> str:
        if not needed.level:
            return needed.module
        package = self.name.split(".") if self.folders else self.name.split(".")[:-1]
        return ".".join([*package[: max(len(package) - needed.level + 1, 0)], needed.module]).rstrip(".")

    def target(self, needed: Import) -> Module | Live | None:
        return self.site.module(self.absolute(needed))

    def imported(self, needed: Import, stub: bool) -> Value:
        """The value of an import. That it is written down is evidence that it exists."""
        target = self.target(needed)
        if not target or not needed.name:
            return target or Value()
        found = target is self and self.submodule(needed.name) or _take(target, needed.name, stub)
        if not found and isinstance(target, Module):
            found = target.declared(needed.name)
        if found and not isinstance(found, Guess):
            return found
        return self.site.module(f"{self.absolute(needed)}.{needed.name}") or Value(target.home)

    def lacks(self, needed: Import) -> bool:
        """Whether an import is sure to fail."""
        name = self.absolute(needed)
        target = self.site.module(name)
        if isinstance(target, Live) and needed.name not in ("", STAR):
            return not target.attr(needed.name) and not self.site.module(f"{name}.{needed.name}")
        if isinstance(target, Module):
            return not target.exists and not self._may_be_made(name)
        return not target and not self._may_be_made(name)

    def _may_be_made(self, name: str) -> bool:
        """Whether an ancestor may make up the module, as six does for six.moves."""
        while name := name.rpartition(".")[0]:
            parent = self.site.module(name)
            if parent:
                if not isinstance(parent, Module):
                    return False
                return bool(
                    parent.binary or re.search(r"sys\.modules|meta_path|__path__", parent.source.text)
                )
        return False

    def provides(self, needed: Import) -> bool:
        """Whether the module of an import is there, with the name that is taken from it."""
        target = self.target(needed)
        if not target or needed.name in ("", STAR) or isinstance(target, Live):
            return bool(target)
        found = target.attr(needed.name)
        return bool(found) and not isinstance(found, Guess)


def exports(target: Module | Live | None, stub: bool) -> Iterable[str]:
    if isinstance(target, Live):
        return strings(target.attr("__all__")) or [name for name in target.names() if name[0] != "_"]
    return target.exports(stub) if target else ()


def _take(target: Module | Live, name: str, stub: bool) -> Value | None:
    return (stub and isinstance(target, Module) and target.stub.find(name)) or target.attr(name)
