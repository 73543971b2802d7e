"""Finds the statements that bind names in a block, and the conditions under which they run."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NamedTuple, Union

Def = Union[ast.FunctionDef, ast.AsyncFunctionDef]
DEFS = (ast.FunctionDef, ast.AsyncFunctionDef)
STAR = "*"
# Indentation stops at this depth, so only a chain of elif can pass it.
MAX_GUARDS = 100


class Import(NamedTuple):
    module: str
    level: int = 0
    name: str = ""  # what is taken from the module, if anything
    renamed: bool = False


class Guard(NamedTuple):
    """A test that must come out as `holds`. A try statement holds if its body does not raise."""

    test: ast.expr | ast.Try | None  # None is a loop or a match, which is never decided
    holds: bool
    order: int


class Binding(NamedTuple):
    order: int
    guards: tuple[Guard, ...]
    source: Import | ast.stmt | ast.expr | None  # None if the value cannot be followed
    annotation: ast.expr | None = None


class Block:
    """The bindings of a module, class or function body, in the order in which they run."""

    def __init__(self, body: Sequence[ast.stmt]) -> None:
        self.bindings: dict[str, list[Binding]] = {}
        self.imports: list[Binding] = []
        self.returns: list[Binding] = []
        self.raises: list[Binding] = []
        self._order = 0
        self._read(body, ())

    def _binding(
        self,
        guards: tuple[Guard, ...],
        source: Import | ast.stmt | ast.expr | None,
        annotation: ast.expr | None = None,
    ) -> Binding:
        self._order += 1
        return Binding(self._order, guards, source, annotation)

    def _bind(self, name: str, binding: Binding) -> None:
        self.bindings.setdefault(name, []).append(binding)

    def _read(self, body: Sequence[ast.stmt], guards: tuple[Guard, ...]) -> None:
        for node in body:
            if isinstance(node, (*DEFS, ast.ClassDef)):
                self._bind(node.name, self._binding(guards, node))
            elif isinstance(node, (ast.Import, ast.ImportFrom)):
                self._import(node, guards)
            elif isinstance(node, ast.Assign):
                for target in node.targets:
                    self._assign(target, node.value, guards)
            elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
                self._bind(node.target.id, self._binding(guards, node.value, node.annotation))
            elif isinstance(node, ast.AugAssign):
                self._assign(node.target, ast.BinOp(node.target, node.op, node.value), guards)
            elif isinstance(node, ast.Expr):
                self._edit_all(node.value, guards)
            elif isinstance(node, ast.Delete):
                for target in node.targets:
                    self._assign(target, node, guards)
            elif isinstance(node, ast.Return):
                self.returns.append(self._binding(guards, node.value))
            elif isinstance(node, ast.Raise):
                self.raises.append(self._binding(guards, None))
            elif len(guards) < MAX_GUARDS:
                self._compound(node, guards)

    def _compound(self, node: ast.stmt, guards: tuple[Guard, ...]) -> None:
        self._order += 1
        order = self._order
        perhaps = (*guards, Guard(None, True, order))
        if isinstance(node, (ast.If, ast.Try)):
            test = node.test if isinstance(node, ast.If) else node
            holds, fails = (*guards, Guard(test, True, order)), (*guards, Guard(test, False, order))
            self._read(node.body, holds)
            self._read(node.orelse, fails if isinstance(node, ast.If) else holds)
            if isinstance(node, ast.Try):
                for handler in node.handlers:
                    self._read(handler.body, fails)
                self._read(node.finalbody, guards)
        elif isinstance(node, ast.With):
            for item in node.items:
                self._assign(item.optional_vars, None, guards)
            # A context manager can swallow an ImportError.
            self._read(node.body, perhaps)
        elif isinstance(node, ast.For):
            self._assign(node.target, None, perhaps)
            self._read(node.body + node.orelse, perhaps)
        elif type(node).__name__ == "TypeAlias":
            self._assign(vars(node)["name"], vars(node)["value"], guards)
        else:  # while, match and try/except*
            for part in (node, *getattr(node, "cases", ()), *getattr(node, "handlers", ())):
                self._read(getattr(part, "body", ()), perhaps)

    def _import(self, node: ast.Import | ast.ImportFrom, guards: tuple[Guard, ...]) -> None:
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            if isinstance(node, ast.ImportFrom):
                needed = bound = Import(node.module or "", node.level, alias.name, bool(alias.asname))
            else:
                needed, bound = Import(alias.name), Import(alias.name if alias.asname else name)
            self.imports.append(self._binding(guards, needed))
            self._bind(name, self._binding(guards, bound))

    def _assign(
        self, target: ast.expr | None, source: ast.expr | ast.Delete | None, guards: tuple[Guard, ...]
    ) -> None:
        if isinstance(target, ast.Name):
            self._bind(target.id, self._binding(guards, source))
        elif isinstance(target, (ast.Tuple, ast.List)):
            paired = isinstance(source, (ast.Tuple, ast.List)) and len(source.elts) == len(target.elts)
            for i, part in enumerate(target.elts):
                if paired and isinstance(source, (ast.Tuple, ast.List)):
                    self._assign(part, source.elts[i], guards)
                else:
                    self._assign(part, source if isinstance(source, ast.Delete) else None, guards)

    def _edit_all(self, node: ast.expr, guards: tuple[Guard, ...]) -> None:
        """Rewrites __all__.extend(x), append and remove as assignments."""
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.args):
            return
        names, method = node.func.value, node.func.attr
        if isinstance(names, ast.Name) and names.id == "__all__":
            change = node.args[0] if method == "extend" else ast.List(node.args[-1:], ast.Load())
            operator = ast.Sub() if method == "remove" else ast.Add()
            self._assign(names, ast.BinOp(names, operator, change), guards)


def last_name(node: ast.AST | None) -> str:
    """The final identifier of a decorator, base or annotation: "c" for a.b.c(...)."""
    while isinstance(node, (ast.Call, ast.Subscript)):
        node = node.func if isinstance(node, ast.Call) else node.value
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""
