"""Reads and writes Excel workbooks. Formulas and macros never run."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

import attachments
import exact
import openpyxl
import records
from openpyxl.styles.numbers import is_datetime

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MAX_TEXT = 32767
MAX_INTEGER = 10**15  # Excel shows and keeps 15 digits


def load(file: str, results: bool = True) -> Any:
    try:
        book = openpyxl.load_workbook(attachments.load(file), read_only=True, data_only=results)
    except (zipfile.BadZipFile, KeyError):
        raise ValueError(
            "the file is not an .xlsx workbook, or has a password: save it again as .xlsx"
        ) from None
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # many programs record the wrong ones
    return book


def sheets(file: str) -> dict[str, Any]:
    return {"data": [{"name": s.title, "hidden": s.sheet_state != "visible"} for s in load(file).worksheets]}


def value_of(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, datetime.timedelta):
        return f"PT{value.total_seconds():f}".rstrip("0").rstrip(".") + "S"
    if isinstance(value, datetime.datetime):
        is_date = value.time() == datetime.time() and is_datetime(cell.number_format.lower()) == "date"
        return (value.date() if is_date else value).isoformat()
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return exact.plain(value)


def read_rows(results: Any, formulas: Any, skipped: int) -> Iterator[records.Row]:
    for line, (cells, sources) in enumerate(zip(results.rows, formulas.rows), 1):
        if line <= skipped:
            continue
        for cell, source in zip(cells, sources):
            if source.data_type == "f" and cell.value is None and cell.data_type == "n":
                raise ValueError(
                    f"the formula in {source.coordinate} has no saved result: "
                    "open the workbook in a spreadsheet program and save it"
                )
        yield line, [value_of(cell) for cell in cells]


def only_sheet(book: Any) -> str:
    names = [
        s.title for s in book.worksheets if s.sheet_state == "visible" and any(map(records.width, s.values))
    ]
    if len(names) > 1:
        raise ValueError(f"several sheets hold data: set sheet to one of {', '.join(names)}")
    return str((names or book.sheetnames)[0])


def to_json(file: str, sheet: str = "", skip_rows: int = 0, columns: Sequence[str] = ()) -> dict[str, Any]:
    book = load(file)
    sheet = sheet or only_sheet(book)
    if sheet not in book.sheetnames:
        raise ValueError(f"there is no sheet {sheet!r}; the workbook has {', '.join(book.sheetnames)}")
    rows = read_rows(book[sheet], load(file, results=False)[sheet], skip_rows)
    return {**records.from_rows(rows, columns, None), "sheet": sheet}


def write(cell: Any, value: Any) -> None:
    if value is None or isinstance(value, bool) or (isinstance(value, int) and abs(value) < MAX_INTEGER):
        cell.value = value
        return
    text = records.as_text(value)
    if len(text) > MAX_TEXT:
        raise ValueError(f"{cell.coordinate} would hold {len(text)} characters; Excel allows {MAX_TEXT}")
    cell.value = text
    # Left to itself, openpyxl rounds a float and makes a formula of text that starts with "=".
    cell.data_type = "n" if isinstance(value, float) else "s"
    if cell.data_type == "s":
        cell.number_format = "@"


def from_json(
    data: list[records.Record], columns: Sequence[str] = (), sheet: str = "Sheet1", save_as: str = ""
) -> dict[str, Any]:
    names, rows = records.to_rows(data, columns)
    book = openpyxl.Workbook()
    page = book.active
    page.title = sheet
    for y, row in enumerate([names, *rows], 1):
        for x, value in enumerate(row, 1):
            write(page.cell(y, x), value)
    content = io.BytesIO()
    book.save(content)
    return {**attachments.deliver(content, MEDIA_TYPE, save_as), "row_count": len(rows)}
