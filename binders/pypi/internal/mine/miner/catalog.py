"""Lists everything that can be called in an artifact, best first."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .bindings import Import
from .definitions import Bound, Class, Function
from .exports import Artifact, Export, best_paths, is_listed
from .module import Module
from .schema import input_schema
from .signature import describe
from .values import Property, Value

Candidate = dict[str, Any]


def catalog(artifact: Artifact) -> list[Candidate]:
    modules = artifact.modules(artifact.module_names)
    broken = _broken(modules) if artifact.site.is_complete() else set()
    working = [module for module in modules if module.name not in broken] or modules
    found = (artifact.export(module, name) for module in working for name in module.names())
    exports = best_paths(export for export in found if export and is_listed(export))
    # A private alias adds nothing to an object that has a proper name.
    named = {export.value.identity for export in exports if export.meant and export.name[0] != "_"}
    exports = [e for e in exports if (e.meant and e.name[0] != "_") or e.value.identity not in named]

    best = {export.value.identity: export for export in reversed(exports)}
    ranked = [(export, _candidate(export, export.name, export.value)) for export in exports]
    for export in exports:
        if isinstance(export.value, Class) and best[export.value.identity] is export:
            for name, method in _methods(export, export.value, best):
                ranked.append((export, _candidate(export, f"{export.name}.{name}", method)))
    # The sort is stable, so within a module the order is that of the source.
    ranked.sort(
        key=lambda pair: (
            not pair[1]["public"],
            pair[1]["kind"] == "method",
            pair[0].module not in artifact.roots,
            pair[1]["error"],
            not pair[1]["doc"],
            pair[0].module.name.count("."),
            pair[1]["kind"] == "class",
        )
    )
    return [candidate for _, candidate in ranked]


def _candidate(export: Export, symbol: str, value: Value) -> Candidate:
    call, constructor = describe(value), None
    static = isinstance(value, Bound) or (isinstance(value, Function) and "staticmethod" in value.decorators)
    if value is not export.value and not static:
        call, constructor = call.without_first(), describe(export.value)
    return {
        "module": export.module.name,
        "symbol": symbol,
        "path": f"{export.module.name}.{symbol}",
        "kind": "method" if "." in symbol else "class" if call.is_class else "function",
        "signature": call.text,
        "doc": call.doc,
        "async": call.is_async,
        "public": export.public,
        "inputSchema": input_schema(call, constructor),
        "error": call.is_class and symbol.endswith(("Error", "Exception", "Warning")),
    }


def _methods(export: Export, cls: Class, best: dict[int, Export]) -> Iterator[tuple[str, Value]]:
    """A class's own methods, and those that it inherits from classes that are harder to find."""
    seen: set[str] = set()
    for owner in cls.lineage:
        if not isinstance(owner, Class):
            continue
        elsewhere = best.get(owner.identity)
        as_easy = elsewhere is not None and elsewhere.preference[:3] <= export.preference[:3]
        for name in owner.scope.block.bindings:
            if name not in seen and name[0] != "_" and (owner is cls or (export.public and not as_easy)):
                method = cls.attr(name)
                if isinstance(method, (Function, Bound)) or (isinstance(method, Property) and method.getter):
                    yield name, method
            seen.add(name)


def _broken(modules: list[Module]) -> set[str]:
    """The modules whose import is sure to fail: on another platform's module, or an absent extra."""
    importers: dict[str, list[str]] = {}
    failing = []
    for module in modules:
        importers.setdefault(module.name.rpartition(".")[0], []).append(module.name)
        block = module.scope.block
        if any(module.scope.runs(binding) for binding in block.raises):
            failing.append(module.name)
        for binding in block.imports:
            needed = binding.source
            if isinstance(needed, Import) and not binding.guards:
                name = module.absolute(needed)
                for imported in (name, f"{name}.{needed.name}"):
                    importers.setdefault(imported, []).append(module.name)
                if module.lacks(needed):
                    failing.append(module.name)
    broken: set[str] = set()
    while failing:
        name = failing.pop()
        if name not in broken:
            broken.add(name)
            failing += importers.get(name, ())
    return broken
