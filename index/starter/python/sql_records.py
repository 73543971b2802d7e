"""Runs one read-only SQLite query over records, in memory."""

import re
import sqlite3
import sys
from typing import Any

import exact
import records

READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, 33)  # 33 is SQLITE_RECURSIVE


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def is_number(cell: Any) -> bool:
    """Tells whether SQLite can hold the cell as a number with no digit lost."""
    if not isinstance(cell, str):
        return isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 1 << 63)
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,17})", cell):
        return True
    return bool(re.fullmatch(r"-?(0|[1-9][0-9]*)\.[0-9]+", cell)) and isinstance(exact.number(cell), float)


def number_kind(column: tuple[Any, ...]) -> str:
    """NUMERIC would divide 3.0 as an integer, and REAL would round a long integer."""
    values = [stored(cell, numeric=True) for cell in column]
    has_long = any(isinstance(value, int) and abs(value) > 1 << 53 for value in values)
    return "REAL" if any(isinstance(value, float) for value in values) and not has_long else "NUMERIC"


def stored(cell: Any, numeric: bool) -> Any:
    if not numeric:
        return None if cell is None else records.as_text(cell)
    if isinstance(cell, str):
        return None if records.blank(cell) else float(cell) if "." in cell else int(cell)
    return cell


def create(database: sqlite3.Connection, name: str, data: list[records.Record]) -> None:
    names, rows = records.to_rows(data)
    if not names:
        raise ValueError(f"the table {name} has no records to take its columns from")
    # CSV gives only text, which would sort 10 before 9.
    numeric = [all(records.blank(cell) or is_number(cell) for cell in column) for column in zip(*rows)]
    kinds = [number_kind(column) if number else "TEXT" for column, number in zip(zip(*rows), numeric)]
    columns = ", ".join(f"{quoted(column)} {kind}" for column, kind in zip(names, kinds))
    database.execute(f"CREATE TABLE {quoted(name)} ({columns})")
    database.executemany(
        f"INSERT INTO {quoted(name)} VALUES ({', '.join('?' * len(names))})",
        (list(map(stored, row, numeric)) for row in rows),
    )


def query(data: Any, query: str) -> dict[str, Any]:
    database = sqlite3.connect(":memory:")
    if sys.version_info >= (3, 12):
        # Otherwise a misspelt "column" is taken for a string.
        database.setconfig(sqlite3.SQLITE_DBCONFIG_DQS_DML, False)
    for name, table in (data if isinstance(data, dict) else {"data": data}).items():
        create(database, name, table)
    database.set_authorizer(
        lambda action, *_: sqlite3.SQLITE_OK if action in READING else sqlite3.SQLITE_DENY
    )
    try:
        cursor = database.execute(query)
    except sqlite3.DatabaseError as error:
        raise ValueError("only SELECT is allowed" if "authoriz" in str(error) else str(error)) from None
    names = [column[0] for column in cursor.description or ()]
    if len(set(names)) < len(names):
        raise ValueError(f"result columns share a name ({', '.join(names)}): rename them with AS")
    return {"data": [dict(zip(names, row)) for row in cursor], "columns": names}
