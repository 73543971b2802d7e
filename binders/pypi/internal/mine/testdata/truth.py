"""Imports a project for real, to judge what was mined from it. It runs in the project's environment.

Usage: truth.py PROJECT IN OUT. IN holds a JSON array of the paths that were listed.
"""

import contextlib
import functools
import importlib
import importlib.metadata
import inspect
import json
import os
import re
import sys
from collections.abc import Iterator
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, ModuleType
from typing import Any

NOT_PUBLIC = (
    r"(^|\.)(_|(tests|conftest|setup|vendor|vendored|externals?|extern|internal)(\.|$)|test_|\w+_test$)"
)
ABSENT = object()
# isinstance would wake lazy objects, which may raise.
ROUTINES = (FunctionType, BuiltinFunctionType, MethodDescriptorType, classmethod, staticmethod)


@functools.cache  # a failed import is otherwise tried again
def load(name: str) -> Any:
    with contextlib.suppress(BaseException):
        return importlib.import_module(name)
    return ABSENT


def member(owner: object, name: str) -> Any:
    with contextlib.suppress(BaseException):
        return getattr(owner, name)
    return ABSENT


def follow(path: str, modules: set[str]) -> Any:
    parts = path.split(".")
    for cut in range(len(parts) - 1, 0, -1):
        if ".".join(parts[:cut]) in modules:
            found = load(".".join(parts[:cut]))
            for part in parts[cut:]:
                owner, found = found, member(found, part)
            readable = issubclass(type(owner), type) and hasattr(
                type(inspect.getattr_static(owner, part, 0)), "__get__"
            )
            if callable(found) or readable:
                return found
    return ABSENT


def public(module: ModuleType, tops: set[str]) -> Iterator[tuple[str, Any]]:
    """The callables in __all__, or else those with no underscore that the project itself defines."""
    declared = member(module, "__all__")
    for name in dir(module) if declared is ABSENT else declared:
        value = member(module, str(name))
        origin = str(member(value, "__module__")).partition(".")[0]
        hint = type(value).__module__ in ("typing", "types", "typing_extensions", "collections.abc")
        if (
            callable(value)
            and str(name)[0] != "_"
            and not hint
            and (declared is not ABSENT or origin in tops)
        ):
            yield name, value


def main(project: str, listed_file: str, out_file: str) -> None:
    files = [str(file) for file in importlib.metadata.files(project) or ()]
    stems = (re.sub(r"(/__init__)?(\.[\w-]+)?\.(py|so)$", "", f) for f in files if f.endswith((".py", ".so")))
    modules = {stem.replace("/", ".") for stem in stems if re.fullmatch(r"[\w/]+", stem)}
    tops = {name.partition(".")[0] for name in modules}
    with open(listed_file) as file:
        listed: list[str] = json.load(file)

    real: dict[str, Any] = {}
    methods: dict[int, str] = {}
    for name in sorted(modules):
        module = ABSENT if re.search(NOT_PUBLIC, name) else load(name)
        if isinstance(module, ModuleType):
            real.update((f"{name}.{symbol}", value) for symbol, value in public(module, tops))
    for path, value in real.items():
        for name, method in vars(value).items() if issubclass(type(value), type) else ():
            if name[0] != "_" and issubclass(type(method), ROUTINES):
                methods.setdefault(id(method), f"{path}.{name}")
    reached = {path: follow(path, modules) for path in listed}
    covered = {id(value) for value in reached.values()}
    objects = {id(value): path for path, value in reversed(real.items())}
    slips = [path[:-2] + path[-1] + "q" + path[-2] for path in objects.values() if path[-2] != "."]
    report = {
        "paths": list(real),
        "methods": list(methods.values()),
        "objects": len(objects),
        "unlisted": [path for key, path in objects.items() if key not in covered and path not in reached],
        "unreal": [path for path, value in reached.items() if value is ABSENT],
        "misspelt": [path for path in slips if follow(path, modules) is ABSENT],
    }
    with open(out_file, "w") as file:
        json.dump(report, file)
    os._exit(0)  # some projects leave threads behind


main(*sys.argv[1:])
