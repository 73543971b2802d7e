"""Decides which binding a name has at a point in a block."""

from __future__ import annotations

import ast
import builtins
import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from .bindings import DEFS, STAR, Binding, Block, Guard, Import, last_name
from .definitions import Class, define, instance_of
from .expressions import evaluate, truth
from .values import Live, Value

if TYPE_CHECKING:
    from .module import Module

END = math.inf


class Scope:
    """A block whose names are worked out on demand, so that one look-up reads few modules."""

    def __init__(
        self,
        body: Sequence[ast.stmt],
        module: Module,
        parent: Scope | None = None,
        given: dict[str, Value] | None = None,
        stub: bool = False,
    ) -> None:
        self.block = Block(body)
        self.module, self.parent = module, parent
        self.given = given or {}
        self.stub: bool = parent.stub if parent else stub
        self._values: dict[int, Value | None] = {}
        self._outcomes: dict[int, bool | None] = {}

    def child(self, body: Sequence[ast.stmt], given: dict[str, Value] | None = None) -> Scope:
        return Scope(body, self.module, self, given)

    def evaluate(self, node: ast.expr, before: float = END) -> Value:
        return evaluate(self, node, before)

    def lookup(self, name: str, before: float = END) -> Value:
        """What an expression here means by name."""
        found = self.find(name, before) or self.given.get(name)
        if found:
            return found
        if self.parent:
            return self.parent.lookup(name)
        if name == "__name__":
            return Live(self.module.name)
        if not name.startswith("__") and hasattr(builtins, name):
            return Live(getattr(builtins, name))
        return self.find(name, typing=True) or Value()

    def find(self, name: str, before: float = END, typing: bool = False) -> Value | None:
        """What this block binds name to. With typing, what a type checker would think."""
        possible: list[tuple[Binding, Value]] = []
        for binding, value, sure in self._latest_first(name, before, typing):
            if value:
                possible.append((binding, value))
            if sure:
                break
        if len(possible) <= 1:
            return possible[0][1] if possible else None
        # What a handler binds is a fallback, and seldom the real thing.
        possible.sort(key=lambda p: any(isinstance(g.test, ast.Try) and not g.holds for g in p[0].guards))
        values = [value for _, value in possible]
        if name == "__all__":
            return values[0]
        callables = (value for value in values if value.callable)
        others = (value for value in values if value.callable is None or value.home)
        return next(callables, None) or next(others, None) or Value()

    def _latest_first(
        self, name: str, before: float, typing: bool
    ) -> Iterator[tuple[Binding, Value | None, bool]]:
        named = self.block.bindings.get(name, [])
        stars = self.block.bindings.get(STAR, []) if not name.startswith("__") or not named else []
        for binding in sorted(named + stars, key=lambda b: -b.order):
            runs = binding.order < before and self.runs(binding, typing)
            if runs is False:
                continue
            source = binding.source
            if isinstance(source, ast.Delete):
                yield binding, None, bool(runs)
            elif isinstance(source, Import) and source.name == STAR:
                value = None if name == "__all__" else self.module.starred(source, name, self.stub or typing)
                if value:
                    yield binding, value, bool(runs)
            elif source or not binding.annotation or self.stub or typing:
                value = self.value(binding, name)
                if value:
                    yield binding, value, bool(runs)

    def value(self, binding: Binding, name: str = "") -> Value | None:
        """None while the binding is itself being worked out, which ends a cycle."""
        if binding.order not in self._values:
            self._values[binding.order] = None
            try:
                self._values[binding.order] = self._work_out(binding, name)
            except RecursionError:
                self._values[binding.order] = Value()
        return self._values[binding.order]

    def _work_out(self, binding: Binding, name: str) -> Value:
        source = binding.source
        if isinstance(source, Import):
            return self.module.imported(source, self.stub)
        if isinstance(source, DEFS):
            twins = (b.source for b in self.block.bindings[name] if b.order <= binding.order)
            return define(source, self, [twin for twin in twins if isinstance(twin, DEFS)])
        if isinstance(source, ast.ClassDef):
            return Class(source, self, binding.order)
        elided = isinstance(source, ast.Constant) and source.value is ...
        value = (
            self.evaluate(source, binding.order) if isinstance(source, ast.expr) and not elided else Value()
        )
        if type(value) is Value and binding.annotation and last_name(binding.annotation) != "TypeAlias":
            value = instance_of(binding.annotation, self)
        if not value.home and not isinstance(value, Live):
            value.home = self.module
        return value

    def runs(self, binding: Binding, typing: bool = False) -> bool | None:
        """Whether a binding's statement runs, or None if that cannot be told."""
        sure = True
        for guard in binding.guards:
            checking = last_name(guard.test) in ("TYPE_CHECKING", "MYPY")
            outcome = (typing or self.stub) if checking else self._outcome(guard)
            if outcome is None:
                sure = False
            elif outcome != guard.holds:
                return False
        return sure or None

    def _outcome(self, guard: Guard) -> bool | None:
        if guard.order not in self._outcomes:
            self._outcomes[guard.order] = None
            with contextlib.suppress(RecursionError):
                if isinstance(guard.test, ast.Try):
                    self._outcomes[guard.order] = self._succeeds(guard.test)
                elif guard.test:
                    self._outcomes[guard.order] = truth(self, guard.test, guard.order)
        return self._outcomes[guard.order]

    def _succeeds(self, node: ast.Try) -> bool | None:
        tried = Block(node.body).imports
        imports = [b.source for b in tried if isinstance(b.source, Import) and not b.guards]
        if any(self.module.lacks(needed) for needed in imports):
            return False
        plain = all(
            isinstance(step, (ast.Import, ast.ImportFrom))
            or (isinstance(step, ast.Assign) and isinstance(step.value, ast.Constant))
            for step in node.body
        )
        return (plain and all(self.module.provides(needed) for needed in imports)) or None

    def stars(self, typing: bool = False) -> Iterator[Import]:
        for binding in self.block.bindings.get(STAR, ()):
            if isinstance(binding.source, Import) and self.runs(binding, typing) is not False:
                yield binding.source
