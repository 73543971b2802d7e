"""One source file, as text and as a tree."""

from __future__ import annotations

import ast
import re
import tokenize
from collections import Counter
from functools import cached_property

from .bindings import DEFS

MAX_BYTES = 16 << 20
# A tree's size and depth grow with these marks. A file with more is searched as text.
MAX_MARKS = 250_000
MARKS = "\n;,.([{+-*/%@&|^<>=~"
# The bodies of longer functions are dropped, or a large wheel's trees would fill memory.
MAX_KEPT_LINES = 25


class Source:
    def __init__(self, path: str = "") -> None:
        self.path = path
        # Why this interpreter could not import the file, if it could not.
        self.error = ""

    @cached_property
    def text(self) -> str:
        if not self.path:
            return ""
        try:
            with tokenize.open(self.path) as file:
                return file.read(MAX_BYTES)
        except (SyntaxError, ValueError, LookupError) as error:
            self.error = str(error)
            return ""

    @cached_property
    def tree(self) -> ast.Module | None:
        """None if the file is too large or too deep to parse. It is empty if the file is not Python."""
        text = self.text
        if len(text) >= MAX_BYTES or (len(text) > MAX_MARKS and sum(map(text.count, MARKS)) > MAX_MARKS):
            return None
        try:
            tree = ast.parse(text, self.path.rpartition("/")[2])
        except (RecursionError, MemoryError):
            return None
        except (SyntaxError, ValueError) as error:
            self.error = str(error)
            return ast.Module([], [])
        _prune(tree.body, MAX_KEPT_LINES)
        return tree

    @cached_property
    def defined(self) -> dict[str, None]:
        """The functions and classes that the text seems to define, found without parsing."""
        return dict.fromkeys(re.findall(r"^(?:async +def|def|class) +(\w+)", self.text, re.MULTILINE))

    @cached_property
    def words(self) -> Counter[str]:
        return Counter(re.findall(r"\w+", self.text))

    @cached_property
    def quoted(self) -> dict[str, None]:
        return dict.fromkeys(re.findall(r"""['"](\w+)(?=['"])""", self.text))

    @cached_property
    def _assigned(self) -> set[str]:
        return set(re.findall(r"\.(\w+) *(?::[^=\n]{1,200})?=(?!=)", self.text))

    @cached_property
    def declared_global(self) -> set[str]:
        lines = re.findall(r"^[ \t]+global +([\w, ]+)", self.text, re.MULTILINE)
        return {name.strip() for line in lines for name in line.split(",")}

    def quotes(self, name: str) -> bool:
        return name in self.quoted

    def assigns(self, name: str) -> bool:
        """Whether the file sets an attribute of this name on anything."""
        return name in self._assigned


def _prune(body: list[ast.stmt], kept_lines: int) -> None:
    """Cuts functions down to their docstrings, but for those that may make other functions."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            _prune(node.body, 0)
        elif isinstance(node, DEFS) and node.name not in ("__getattr__", "__call__"):
            start = node.body[min(1, len(node.body) - 1)].lineno
            short = (node.end_lineno or start) - start < kept_lines
            if not short and not any(isinstance(step, (*DEFS, ast.ClassDef)) for step in node.body):
                node.body = node.body[:1] if isinstance(node.body[0], ast.Expr) else [ast.Pass()]
