"""Reads SQL without running it."""

from typing import Any

import sqlglot
from sqlglot.optimizer.scope import traverse_scope


def statements(text: str, dialect: str) -> list[Any]:
    try:
        found = [statement for statement in sqlglot.parse(text.removeprefix("\ufeff"), dialect) if statement]
    except sqlglot.ParseError as error:
        if not error.errors:
            raise
        place = "line {line}, column {col}, at {highlight!r}: {description}".format(**error.errors[0])
        raise ValueError(place + ("" if dialect else "; if the SQL is right, set dialect")) from None
    return found


def write(found: list[Any], dialect: str, pretty: bool) -> dict[str, Any]:
    strict = sqlglot.ErrorLevel.RAISE
    return {"text": ";\n".join(each.sql(dialect, pretty=pretty, unsupported_level=strict) for each in found)}


def understood(text: str, dialect: str) -> list[Any]:
    found = statements(text, dialect)
    for statement in found:
        if isinstance(statement, sqlglot.exp.Command):
            raise ValueError(f"this statement is not understood: {statement.sql():.80}")
    return found


def format(text: str, dialect: str = "") -> dict[str, Any]:
    return write(statements(text, dialect), dialect, pretty=True)


def transpile(text: str, to: str, dialect: str = "", pretty: bool = False) -> dict[str, Any]:
    return write(understood(text, dialect), to, pretty)


def tables(text: str, dialect: str = "") -> dict[str, Any]:
    names = set()
    for statement in understood(text, dialect):
        common = {
            id(table)
            for scope in traverse_scope(statement)
            for table in scope.tables
            if not table.db and table.name.lower() in map(str.lower, scope.cte_sources)
        }
        for table in statement.find_all(sqlglot.exp.Table):
            if table.name and id(table) not in common:
                names.add(".".join(part.name for part in table.parts))
    return {"data": sorted(names)}
