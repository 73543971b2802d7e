"""Tells whether a module adds to its own namespace, under names that it computes."""

from __future__ import annotations

import re

NAMESPACE = r"(?:globals\(\)|_?sys\.modules\[__name__\])"
# In a function, these two are not the module's.
OUTERMOST = r"(?:locals|vars)\(\)"
READERS = frozenset(
    {"__import__", "dir", "eval", "getattr", "hasattr", "len", "list", "set", "sorted", "tuple", "dict"}
    | {"get_type_hints", "format_map", "isinstance"}
)
WRITE = r"""(?:\[(?!['"]\w+['"]\]).{1,200}\] *=(?!=)|\.update\(|\.setdefault\()"""
# Copying an enumeration's values into the module adds nothing that can be called.
COPIED_CONSTANT = r"setattr\(.{1,200}\.name, \w+\.value\)"
OTHER_EDITS = r"sys\.modules\[__name__\](?:\.__class__)? *=(?!=)|^ {0,8}exec\([^,\n]*$"


def edits_itself(text: str) -> bool:
    """It reads text, since most function bodies are not kept as trees."""
    if not any(word in text for word in ("globals(", "locals(", "vars(", "modules[", "exec(")):
        return False
    text = re.sub(COPIED_CONSTANT, "", text)
    if re.search(OTHER_EDITS, text, re.MULTILINE):
        return True
    aliases = re.findall(
        rf"\b(\w+) = (?:{NAMESPACE}|{OUTERMOST})(?:\.__dict__)? *(?:#|$)", text, re.MULTILINE
    )
    own = "|".join([NAMESPACE, *(rf"\b{alias}\b" for alias in sorted(set(aliases))[:20])])
    if re.search(rf"(?:{own}|{OUTERMOST})(?:\.__dict__)?{WRITE}", text):
        return True
    # Whatever is handed the namespace may write to it.
    for handed in re.finditer(rf"(?<=[(, ])(?:{own})(?:\.__dict__)?(?=\s*[,)])", text):
        if (callee := _callee(text, handed.start())) and callee not in READERS:
            return True
    return False


def _callee(text: str, position: int) -> str:
    """The name before the innermost parenthesis that is open at position, unless that is a def's."""
    depth = 0
    for i in range(position - 1, max(position - 400, 0), -1):
        depth += (text[i] == ")") - (text[i] == "(")
        if depth < 0:
            found = re.search(r"(def +)?(\w*)$", text[max(i - 80, 0) : i])
            return found[2] if found and not found[1] else ""
    return ""
