"""Compares texts line by line."""

import difflib
import io
from typing import Any


def unified(text: str, other: str, context: int = 3, name: str = "text") -> dict[str, Any]:
    # Only a line feed ends a line for patch, unlike for str.splitlines.
    before, after = (io.StringIO(each, newline="\n").readlines() for each in (text, other))
    lines = difflib.unified_diff(before, after, f"a/{name}", f"b/{name}", n=context)
    ended = (line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines)
    return {"text": "".join(ended), "changed": text != other}
