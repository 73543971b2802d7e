"""Finds modules as the import system would, without running them."""

from __future__ import annotations

import contextlib
import glob
import importlib
import importlib.machinery
import importlib.util
import os
import re
import sys
from functools import cached_property

from .module import Module
from .values import Live

# Importing these parts of the standard library does things.
NEVER_IMPORTED = frozenset({"__main__", "antigravity", "idlelib", "test", "this", "turtledemo"})
SUFFIXES = (".py", *importlib.machinery.EXTENSION_SUFFIXES, ".pyc", ".pyi")
# Factories that call factories can branch without end. Past this many calls, results are unknown.
MAX_CALLS = 100_000


class Site:
    """A site-packages folder, and the files in it that belong to the artifact."""

    def __init__(self, folder: str, files: list[str]) -> None:
        self._folders = [folder, *_added_folders(folder)]
        self._files = [os.path.join(folder, file) for file in files]
        self._modules: dict[str, Module | Live | None] = {}
        self._calls = 0

    def spend(self) -> bool:
        self._calls += 1
        return self._calls <= MAX_CALLS

    def is_complete(self) -> bool:
        """Whether all that the wheels always require is here. Describing may leave some out."""
        from importlib.metadata import distributions  # which takes long to import

        def key(requirement: str) -> str:
            return re.sub(r"[-_.]|[^\w.-].*", "", requirement).lower()

        projects = list(distributions(path=self._folders[:1]))
        needed = {key(r) for project in projects for r in project.requires or () if ";" not in r}
        return needed <= {key(project.metadata["Name"]) for project in projects}

    @cached_property
    def own(self) -> dict[str, None]:
        """The names of the artifact's modules, shallowest first."""
        names = set()
        for path in self._files:
            folder = max((f for f in self._folders if path.startswith(f + "/")), key=len)
            suffix = next((s for s in SUFFIXES[:-1] if path.endswith(s)), "")
            parts = path[len(folder) + 1 : -len(suffix)].removesuffix("/__init__").split("/")
            if suffix and all(part.isidentifier() for part in parts):
                names.add(".".join(parts))
        return dict.fromkeys(sorted(names, key=lambda name: (name.count("."), name)))

    def module(self, name: str) -> Module | Live | None:
        if name not in self._modules:
            self._modules[name] = self._find(name)
        return self._modules[name]

    def _find(self, name: str) -> Module | Live | None:
        parent_name, _, leaf = name.rpartition(".")
        if not leaf.isidentifier():
            return None
        parent = self.module(parent_name) if parent_name else None
        if isinstance(parent, Module):
            return self._search(name, leaf, parent.folders)
        if parent_name:
            return parent and _standard(name)
        # sys.path holds the standard library alone, and that comes first in a real run too.
        if name in sys.modules or importlib.util.find_spec(name):
            return _standard(name)
        return self._search(name, leaf, self._folders)

    def _search(self, name: str, leaf: str, folders: list[str]) -> Module | None:
        bases = [os.path.join(folder, leaf) for folder in folders]
        packages = [base for base in bases if os.path.isdir(base)]
        for base in bases:
            inner, outer = _files(base + "/__init__"), _files(base)
            if inner.keys() - {".pyi"}:
                return Module(self, name, {**_files(base + "-stubs/__init__"), **inner}, packages)
            if inner or outer:
                # An extension's stubs may be a package of their own, with those of its submodules.
                files = {**_files(base + "-stubs/__init__"), **inner, **outer}
                return Module(self, name, files, [] if ".py" in outer else packages)
        return Module(self, name, {}, packages) if packages else None


def _files(stem: str) -> dict[str, str]:
    return {suffix: stem + suffix for suffix in SUFFIXES if os.path.isfile(stem + suffix)}


def _standard(name: str) -> Live | None:
    if NEVER_IMPORTED.isdisjoint(name.split(".")):
        with contextlib.suppress(Exception):
            return Live(importlib.import_module(name))
    return None


def _added_folders(folder: str) -> list[str]:
    """The folders inside site-packages that .pth files add to the path. Their code is ignored."""
    added = []
    for path in sorted(glob.glob(folder + "/*.pth")):
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            added += [os.path.normpath(os.path.join(folder, line.strip())) for line in file.readlines(4096)]
    return [path for path in added if path.startswith(folder + "/") and os.path.isdir(path)]
