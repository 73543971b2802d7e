"""Judges which modules and names an artifact means for others to use."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from .bindings import Import
from .finder import Site
from .module import Module
from .values import Alias, Guess, Value

# Tests and vendored code, anywhere below a top-level package. "test" is django's public API.
ASIDE = (
    r"\.(_*(tests|vendor|vendored|extern|externals|third_?party)"
    r"|conftest|test_\w+|[a-z]\w*_test|__main__)(\.|$)"
)
# Top-level names that wheels ship by accident.
STRAY = r"(tests?|docs?|examples?|benchmarks?|setup|conftest|sitecustomize|__main__)(\.|$)"


class Export(NamedTuple):
    """One name of one object."""

    module: Module
    name: str
    value: Value
    public: bool
    # Whether the module defines or re-exports it, and does not merely use it.
    meant: bool

    @property
    def path(self) -> str:
        return f"{self.module.name}.{self.name}"

    @property
    def preference(self) -> tuple[bool, bool, int, bool, bool, int, str]:
        """The least is the best path to an object."""
        module = self.module
        listed, at_home = self.name in module.advertised, self.value.home is module
        depth = module.name.count(".")
        return not self.public, not self.meant, depth, not listed, not at_home, len(module.name), module.name


class Artifact:
    def __init__(self, site: Site) -> None:
        self.site = site

    @cached_property
    def module_names(self) -> dict[str, None]:
        names = [name for name in self.site.own if not re.search(ASIDE, name)]
        return dict.fromkeys([name for name in names if not re.match(STRAY, name)] or names)

    def modules(self, names: Iterable[str]) -> list[Module]:
        """Leaves out a module that the standard library hides, since it cannot be imported."""
        return [module for module in map(self.site.module, names) if isinstance(module, Module)]

    @cached_property
    def roots(self) -> list[Module]:
        """The outermost modules, which in a namespace package are not at the top level."""

        def outermost(name: str) -> bool:
            while name := name.rpartition(".")[0]:
                if name in self.module_names:
                    return False
            return True

        roots = self.modules(filter(outermost, self.module_names))
        return [root for root in roots if not is_private(root.name)] or roots

    def owns(self, value: Value) -> bool:
        return value.home is not None and value.home.name in self.module_names

    def export(self, module: Module, name: str) -> Export | None:
        """None if there is no sign that name is callable, or it is another project's and only used here."""
        value = module.attr(name)
        if not value or value.callable is False or isinstance(value, Guess):
            return None
        meant = self._meant(module, name, value)
        if not meant and not self.owns(value):
            return None
        hidden = is_private(f"{module.name}.{name}") or (bool(module.all) and name not in module.advertised)
        return Export(module, name, value, meant and not hidden, meant)

    def _meant(self, module: Module, name: str, value: Value) -> bool:
        if name in module.advertised:
            return True
        bindings = module.scope.block.bindings.get(name)
        if not bindings:
            # It came by a star import or a lazy one, as do the helpers of the module that it is from.
            return value.home is not None and (self.owns(value) or bool(module.folders))
        imports = [binding.source for binding in bindings if isinstance(binding.source, Import)]
        if len(imports) < len(bindings):
            return value.home is not None
        if any(source.renamed and source.name == name for source in imports):
            return True
        unused = module.source.words[name] <= len(imports)
        if module.folders:
            return self.owns(value) or (unused and value.home is not None)
        return unused and self.owns(value)


def is_private(path: str) -> bool:
    return any(part.startswith("_") or part == "internal" for part in path.split("."))


def is_listed(export: Export) -> bool:
    """Whether an export is likely enough to be callable that a catalog should show it."""
    value, name = export.value, export.name
    if name.startswith("__") or isinstance(value, Alias):
        return False
    if value.callable:
        return True
    module = export.module
    compiled = value.home is not None and value.home.binary is not None
    # A plain module that serves its names from __getattr__ is a deprecated one.
    promised = name in module.advertised and (bool(module.folders) or not module.dynamic.hook)
    return not name.isupper() and (promised or (compiled and export.meant and name[0] != "_"))


def best_paths(exports: Iterable[Export]) -> list[Export]:
    """Keeps one path for each name of each object, best first."""
    best: dict[tuple[int, str], Export] = {}
    for export in sorted(exports, key=lambda export: export.preference):
        best.setdefault((export.value.identity, export.name), export)
    return list(best.values())
