"""Evidence for the names of a module that no statement binds."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from .bindings import Import, last_name
from .definitions import Function
from .edits import edits_itself
from .values import Guess, Live, Value, strings

if TYPE_CHECKING:
    from .module import Module
    from .scope import Scope


class Dynamic:
    """Module __getattr__, edits of globals(), extension modules, and star imports of all these."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._found: dict[str, Value | None] = {}

    @cached_property
    def hook(self) -> Value | None:
        return self._module.scope.find("__getattr__") if "__getattr__" in self._module.source.text else None

    @cached_property
    def _edits_itself(self) -> bool:
        text = self._module.source.text
        if isinstance(self.hook, Function) and self.hook.home is self._module:
            # A hook that caches its result in globals() adds no name.
            lines = text.split("\n")
            text = "\n".join(lines[: self.hook.node.lineno] + lines[self.hook.node.end_lineno :])
        return edits_itself(text)

    @property
    def possible(self) -> bool:
        module = self._module
        opaque = module.binary or not module.source.tree or module.stub_source.path
        return bool(opaque or self.hook or self._edits_itself or next(module.scope.stars(), None))

    def names(self) -> Iterable[str]:
        module = self._module
        if module.binary:
            return module.binary.listed
        return self._tables if module.source.tree else module.source.defined

    def evidence(self, name: str) -> Value | None:
        if name not in self._found:
            self._found[name] = None
            found = [value for value in self._clues(name) if value]
            self._found[name] = min(found, key=_vagueness, default=None)
        return self._found[name]

    def _clues(self, name: str) -> Iterator[Value | None]:
        module, source = self._module, self._module.source
        if module.binary:
            yield module.binary.find(name)
            return
        if not source.tree:
            if name in source.words:
                yield Value(module, callable=name in source.defined)
            return
        if name in source.declared_global or (source.quotes(name) and "globals()[" in source.text):
            yield Value()
        if "exec" in source.text and re.search(
            rf"""\bexec_?\(['"]+\s*def {re.escape(name)}\(""", source.text
        ):
            yield Value()
        # A package may set an attribute of its submodule, as in "base.dialect = ...".
        package, _, leaf = module.name.rpartition(".")
        parent = module.site.module(package)
        if parent and parent.home and f"{leaf}.{name} = " in parent.home.source.text:
            yield Value()
        if self.hook or self._edits_itself:
            yield self._from_table(name)
            yield Value() if source.quotes(name) or name in module.advertised else None
        if self._edits_itself:
            yield Guess()
        if isinstance(self.hook, Function):
            yield from _served(self.hook, name)
        elif self.hook and not self._tables:
            yield Guess()
        for star in module.scope.stars():
            target = module.target(star)
            if not target:
                yield Guess()
            elif target.home and target.home.all is None and not name.startswith("_"):
                yield target.attr(name)

    @cached_property
    def _tables(self) -> dict[str, list[str]]:
        """For each name in a lazy-import table, the strings beside it, which may say where it is."""
        tables: dict[str, list[str]] = {}
        tree = self._module.source.tree
        if not tree or not (self.hook or self._edits_itself):
            return tables
        steps = (step for step in tree.body if not isinstance(step, (ast.FunctionDef, ast.ClassDef)))
        for node in (node for step in steps for node in ast.walk(step) if isinstance(node, ast.Dict)):
            for key, entry in zip(node.keys, node.values):
                if isinstance(key, ast.Constant) and isinstance(key.value, str):
                    constants = (n.value for n in ast.walk(entry) if isinstance(n, ast.Constant))
                    beside = [text for text in constants if isinstance(text, str)]
                    tables.setdefault(key.value, []).extend(beside)
                    for text in beside:
                        tables.setdefault(text, []).append(key.value)
        return {name: places for name, places in tables.items() if name.isidentifier()}

    def _from_table(self, name: str) -> Value | None:
        module = self._module
        for place in self._tables.get(name, ()):
            path = place.lstrip(".").replace(":", ".").removesuffix("." + name)
            for level in (max(len(place) - len(place.lstrip(".")), 1), 0):
                # A table's strings are not known to be modules, so the standard library is left out.
                candidate = module.absolute(Import(path, level))
                target = module.site.module(candidate) if candidate in module.site.own else None
                if target and target is not module and (found := target.attr(name)):
                    return found
        return None


def _vagueness(value: Value) -> tuple[bool, bool, bool]:
    return isinstance(value, Guess), not value.callable, not value.home


def _served(hook: Function, name: str) -> Iterator[Value | None]:
    """What a module's __getattr__ may give for name."""
    parameters = hook.node.args.posonlyargs + hook.node.args.args
    if not parameters:
        return
    scope, parameter = hook.enter(), parameters[0].arg
    if hook.scope.module.source.quotes(name):
        yield scope.find(name) or Value()

    def is_name(node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and node.id == parameter

    tests_name = False
    for node in ast.walk(hook.node):
        table: ast.expr | None = None
        if isinstance(node, ast.Compare) and is_name(node.left):
            tests_name = True
            table = node.comparators[0] if isinstance(node.ops[0], (ast.In, ast.NotIn)) else None
        elif isinstance(node, ast.Subscript) and is_name(node.slice) and isinstance(node.ctx, ast.Load):
            table = node.value
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            table = node.func.value if node.func.attr == "get" and any(map(is_name, node.args[:1])) else None
        if table and last_name(table) not in ("globals", "__dict__"):
            tests_name = True
            members = strings(scope.evaluate(table))
            yield Guess() if not members else Value() if name in members else None
    yield from _forwarded(hook, scope, parameter, name, tests_name)


def _forwarded(
    hook: Function, scope: Scope, parameter: str, name: str, tested: bool
) -> Iterator[Value | None]:
    """Follows getattr(other, name). A hook that neither tests nor forwards the name may serve any."""
    for node in ast.walk(hook.node):
        if isinstance(node, ast.Call) and last_name(node.func) == "getattr" and len(node.args) > 1:
            other = scope.evaluate(node.args[0])
            known = other.callable is False or isinstance(other, Live)
            if known and last_name(node.args[1]) == parameter:
                yield other.attr(name)
                tested = True
    if not tested and scope.block.returns:
        yield Guess()
