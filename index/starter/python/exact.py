"""Turns parsed documents into JSON values without losing a digit."""

import datetime
from decimal import Decimal
from typing import Any

MAX_VALUES = 5_000_000


def number(numeral: str) -> "float | str":
    """Gives a float if that keeps the value, and otherwise the numeral itself."""
    value = Decimal(numeral)
    return float(value) if value.is_finite() and Decimal(repr(float(value))) == value else numeral


def plain(document: Any) -> Any:
    """Writes dates in ISO 8601, and bounds what aliases can expand to."""
    count = 0

    def convert(value: Any) -> Any:
        nonlocal count
        count += 1
        if count > MAX_VALUES:
            raise ValueError(f"the document expands to more than {MAX_VALUES} values")
        if isinstance(value, dict):
            return {key: convert(member) for key, member in value.items()}
        if isinstance(value, list):
            return [convert(item) for item in value]
        return value.isoformat() if isinstance(value, (datetime.date, datetime.time)) else value

    return convert(document)
