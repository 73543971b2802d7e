"""Lays records out as a table for people to read."""

import re
from collections.abc import Sequence
from typing import Any

import records
from tabulate import tabulate


def markdown_cell(cell: Any) -> str:
    escaped = re.sub(r"[\\|<*`\[]", r"\\\g<0>", records.as_text(cell))
    return "<br>".join(escaped.splitlines())


def from_json(
    data: list[records.Record], columns: Sequence[str] = (), format: str = "markdown"
) -> dict[str, Any]:
    names, rows = records.to_rows(data, columns)
    style, show = ("github", markdown_cell) if format == "markdown" else ("simple", records.as_text)
    header, *body = (list(map(show, row)) for row in [names, *rows])
    # Parsing would round numbers and drop leading zeros.
    return {"text": tabulate(body, header, tablefmt=style, disable_numparse=True)}
