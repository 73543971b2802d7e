"""Turns a symbol, as someone typed it, into "module:attribute.path"."""

from __future__ import annotations

import pkgutil
import re
from collections.abc import Iterable
from typing import TypedDict

from .exports import Artifact, Export, best_paths, is_private
from .module import Module
from .values import Alias, Guess, Live, Property, Value


class Answer(TypedDict, total=False):
    target: str
    # Or else why there is none: a reason, the paths that compete, or a name that is missing.
    reason: str
    competing: list[str]
    missing: str
    # What lacks the missing name, and the paths that might have been meant, best first.
    owner: str
    known: list[str]


def resolve(artifact: Artifact, symbol: str) -> Answer:
    module_name, colon, attributes = symbol.partition(":")
    parts = symbol.replace(":", ".").split(".")
    top = artifact.site.module(parts[0])
    if colon:
        module = artifact.site.module(module_name)
        if isinstance(module, Module) and module.exists:
            return _walk(module, attributes.split("."))
        answer = _absolute(top, parts) if isinstance(top, Module) else {}
        return answer if "missing" in answer else {"reason": f"no wheel has a module {module_name}"}
    if len(parts) == 1 or not isinstance(top, Module):
        return _relative(artifact, parts)
    answer = _absolute(top, parts)
    if "target" in answer:
        return answer
    # A class can be named after its package, as in tqdm.write.
    other = _among(_top_level(artifact, parts[0]), parts)
    return other if "target" in other else answer


def _absolute(module: Module, parts: list[str]) -> Answer:
    """Follows parts, of which the first names module, through as many submodules as it can."""
    inner = module.submodule(parts[1]) if len(parts) > 2 else None
    if not isinstance(inner, Module) or not inner.exists:
        return _walk(module, parts[1:])
    answer = _absolute(inner, parts[1:])
    # The package may bind the submodule's name to a class.
    if "target" not in answer and module.attr(parts[1]) is not inner:
        other = _walk(module, parts[1:])
        return other if "target" in other else answer
    return answer


def _walk(module: Module, attributes: list[str]) -> Answer:
    value: Value = module
    path = module.name
    for name in attributes:
        found = value.attr(name)
        if not found:
            if isinstance(value, Module) and value.source.error:
                return {"reason": f"{value.name} is not valid Python here: {value.source.error}"}
            return {"missing": name, "owner": path, "known": _paths(path, _attributes(value))}
        value, path = found, f"{path}.{name}"
    if isinstance(value, Module):
        return {"reason": f"{path} is a module, not a function"}
    if value.callable is False and not isinstance(value, Property):
        return {"reason": f"{path} is not callable"}
    return {"target": f"{module.name}:{'.'.join(attributes)}"}


def _attributes(value: Value) -> list[str]:
    names = list(value.names())
    if isinstance(value, Module):
        names += [found.name for found in pkgutil.iter_modules(value.folders)]
    return names


def _paths(owner: str, names: Iterable[str]) -> list[str]:
    return [f"{owner}.{name}" for name in names if not name.startswith("__")]


def _relative(artifact: Artifact, parts: list[str]) -> Answer:
    """Resolves a symbol whose first part is a name somewhere in the artifact, or a submodule."""
    name = parts[0]
    top = _top_level(artifact, name)
    answer = _among([export for export in top if export.public and _is_firm(export)], parts)
    if not answer and not top and len(parts) > 1:
        answer = _below_roots(artifact, parts)
        # What a submodule lacks may be a method of a class with the same name.
        if answer and "target" not in answer and "competing" not in answer:
            other = _among(_anywhere(artifact, name), parts)
            return other if "target" in other else answer
    return answer or _among(_anywhere(artifact, name) or top, parts) or _miss(artifact, name)


def _is_firm(export: Export) -> bool:
    """False for a name whose only evidence is a string, which may be there for any reason."""
    return bool(export.value.callable) or export.name in export.module.names()


def _top_level(artifact: Artifact, name: str) -> list[Export]:
    """The roots' own uses of name. Finding them parses only the modules on the way to each."""
    roots = (root for root in artifact.roots if len(artifact.roots) == 1 or _may_have(root, name))
    exports = (artifact.export(root, name) for root in roots)
    return [export for export in exports if export and export.meant]


def _below_roots(artifact: Artifact, parts: list[str]) -> Answer:
    """Resolves Image.open or parser.parse, which leave out the package."""
    roots = [
        root for root in artifact.roots if root.submodule(parts[0]) or _is_data(artifact, root, parts[0])
    ]
    if len(roots) > 1:
        return {"competing": [".".join([root.name, *parts]) for root in roots]}
    return _absolute(roots[0], ["", *parts]) if roots else {}


def _is_data(artifact: Artifact, root: Module, name: str) -> bool:
    value = root.attr(name)
    return value is not None and value.callable is False and artifact.owns(value)


def _may_have(module: Module, name: str) -> bool:
    return bool(module.binary or name in module.source.text or "import *" in module.source.text)


def _anywhere(artifact: Artifact, name: str) -> list[Export]:
    modules = (module for module in artifact.modules(artifact.module_names) if _may_have(module, name))
    exports = (artifact.export(module, name) for module in modules)
    return [export for export in exports if export and _is_firm(export)]


def _among(exports: list[Export], parts: list[str]) -> Answer:
    """Picks the one object that has a name. Public ones hide the rest; nothing else breaks a tie."""
    found = best_paths(export for export in exports if not isinstance(export.value, Alias))
    found = [export for export in found if export.public] or found
    answers = [_walk(export.module, parts) for export in found]
    fitting = [answer["target"] for answer in answers if "target" in answer]
    if len(fitting) > 1:
        return {"competing": [target.replace(":", ".") for target in fitting]}
    return {"target": fitting[0]} if fitting else answers[0] if answers else {}


def _miss(artifact: Artifact, name: str) -> Answer:
    """Gathers what might have been meant, mostly from text, so that a misspelling fails quickly."""
    known: list[str] = []
    for root in artifact.roots:
        value = root.attr(name)
        if value and value.callable is False and not _is_foreign(root, name):
            return _walk(root, [name])
        known += _paths(root.name, (n for n in root.names() if n != name and not _is_foreign(root, n)))
    for module in artifact.modules(sorted(artifact.module_names, key=is_private)):
        if name in module.source.defined and module.source.tree and module.source.error:
            return _walk(module, [name])
        if module not in artifact.roots:
            known += _paths(module.name, (n for n in module.source.defined if n != name))
        known += _method_paths(module, name)
    for root in artifact.roots:
        if isinstance(root.attr(name), Guess):
            reason = f"no source defines {name}; if it is made at run time, give it as {root.name}.{name}"
            return {"reason": reason, "missing": name, "known": known}
    return {"missing": name, "known": known}


def _is_foreign(root: Module, name: str) -> bool:
    """Whether a name is imported from the standard library, judged without following it."""
    sources = (binding.source for binding in root.scope.block.bindings.get(name, ()))
    return any(isinstance(source, tuple) and isinstance(root.target(source), Live) for source in sources)


def _method_paths(module: Module, name: str) -> Iterable[str]:
    """A method is never taken for a bare name, but it is the best thing to suggest."""
    owner = ""
    if f"def {name}(" in module.source.text:
        pattern = rf"^(?:class (\w+)|(?:async )?def |(\t| {{2,4}})(?:async )?def {name}\()"
        for found in re.finditer(pattern, module.source.text, re.MULTILINE):
            if found[2] and owner:
                yield f"{module.name}.{owner}.{name}"
            owner = found[1] or ""
