"""Converts between rows of cells and records, for every tabular format."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

Record = dict[str, Any]
Row = tuple[int, Sequence[Any]]  # its number in the file, and its cells

NO_HEADER = "set skip_rows to pass over a title, or give columns if there is no header"


def blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def width(cells: Sequence[Any]) -> int:
    return next((i for i in range(len(cells), 0, -1) if not blank(cells[i - 1])), 0)


def from_rows(rows: Iterable[Row], columns: Sequence[str], missing: Any) -> Record:
    """Names the cells by columns, or else by the first row. Blank rows and nameless empty columns go."""
    filled = [row for row in rows if width(row[1])]
    header = filled.pop(0)[1] if filled and not columns else columns
    names = {i: str(cell).strip() for i, cell in enumerate(header) if not blank(cell)}
    for name, count in Counter(names.values()).items():
        if count > 1:
            raise ValueError(f"{count} columns are named {name!r}: give columns, with skip_rows if need be")
    data = []
    for line, cells in filled:
        for i, cell in enumerate(cells):
            if i not in names and not blank(cell):
                raise ValueError(
                    f"row {line}: {cell!r:.40} is in column {i + 1}, which has no name; {NO_HEADER}"
                )
        data.append({name: cells[i] if i < len(cells) else missing for i, name in names.items()})
    return {"data": data, "columns": list(names.values())}


def to_rows(data: Sequence[Record], columns: Sequence[str] = ()) -> tuple[list[str], list[list[Any]]]:
    """Gives the column names, in order of appearance unless chosen, and the cells of each record."""
    present = dict.fromkeys(key for record in data for key in record)
    for name in columns:
        if data and name not in present:
            raise ValueError(f"no record has the column {name!r}; they have {', '.join(present)}")
    names = list(columns or present)
    return names, [[record.get(name) for name in names] for record in data]


def as_text(cell: Any) -> str:
    if cell is None:
        return ""
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
