"""Checks and formats Python source without running it."""

import ast
from typing import Any


def lint(text: str) -> dict[str, Any]:
    from pyflakes.checker import Checker

    try:
        tree = ast.parse(text.removeprefix("\ufeff"))
    except SyntaxError as error:
        found = [(error.lineno or 1, error.offset or 1, "SyntaxError", error.msg)]
    else:
        found = [
            (m.lineno, m.col + 1, type(m).__name__, m.message % m.message_args)
            for m in Checker(tree).messages
        ]
    problems = [dict(zip(("line", "column", "rule", "message"), problem)) for problem in sorted(found)]
    return {"valid": not problems, "problems": problems}


def format(text: str, line_length: int = 88) -> dict[str, Any]:
    import black

    try:
        formatted = black.format_file_contents(
            text.removeprefix("\ufeff"), fast=False, mode=black.Mode(line_length=line_length)
        )
    except black.NothingChanged:
        formatted = text
    return {"text": formatted, "changed": formatted != text}
