"""Reads and writes CSV."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

import attachments
import records

DELIMITERS = ",;\t|"


def read_rows(text: str, delimiter: str, skipped: int) -> list[records.Row]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    try:
        return [(skipped + reader.line_num, cells) for cells in reader if records.width(cells)]
    except csv.Error as error:
        raise ValueError(
            f"row {skipped + reader.line_num}: a quote is out of place or unclosed ({error})"
        ) from None


def find_delimiter(text: str) -> str:
    """Chooses the delimiter of the first row; of several, the one that every row has as many of."""
    lines = [
        line for line in re.split("[\r\n]+", re.sub('"[^"]*"', "x", text)) if line.strip(DELIMITERS + " ")
    ]
    first = next((line for line in lines if any(mark in line for mark in DELIMITERS)), ",")
    found = [mark for mark in DELIMITERS if mark in first]
    regular = [mark for mark in found if len({line.count(mark) for line in lines}) == 1] or found
    if len(regular) > 1:
        raise ValueError(f"the delimiter could be {' or '.join(map(repr, regular))}: set delimiter")
    return regular[0]


def to_json(
    text: "str | None" = None,
    file: str = "",
    encoding: str = "utf-8",
    delimiter: str = "",
    skip_rows: int = 0,
    columns: Sequence[str] = (),
) -> dict[str, Any]:
    if (text is None) != bool(file):
        raise ValueError("give either text or file")
    if text is None:
        try:
            text = attachments.load(file).getvalue().decode(encoding)
        except UnicodeDecodeError as error:
            raise ValueError(f"{error}: set encoding, such as cp1252 or utf-16") from None
    lines = io.StringIO(text.removeprefix("\ufeff"), newline="").readlines()
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)):
        delimiter, skip_rows = delimiter or declared[1], skip_rows + 1
    text = "".join(lines[skip_rows:])
    csv.field_size_limit(len(text) + 1)
    rows = read_rows(text, delimiter or find_delimiter(text), skip_rows)
    table = records.from_rows(rows, columns, "")
    for line, cells in rows:
        if len(cells) < len(table["columns"]):
            raise ValueError(
                f"row {line} has only {len(cells)} of {len(table['columns'])} cells: {cells!r:.80}"
            )
    return table


def defuse(cell: str) -> str:
    """Keeps a spreadsheet from running a cell as a formula."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + cell if is_formula and not re.fullmatch(r"[-+][\d.,]*([eE][-+]?\d+)?", cell) else cell


def from_json(
    data: list[records.Record],
    columns: Sequence[str] = (),
    delimiter: str = ",",
    escape_formulas: bool = True,
) -> dict[str, Any]:
    names, rows = records.to_rows(data, columns)
    written = io.StringIO()
    writer = csv.writer(written, delimiter=delimiter)
    for row in [names, *rows] if names else []:
        cells = map(records.as_text, row)
        writer.writerow(map(defuse, cells) if escape_formulas else cells)
    return {"text": written.getvalue()}
