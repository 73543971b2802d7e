"""Converts between units, in exact fractions until the last step."""

from fractions import Fraction
from typing import Any

import pint


def convert(value: "float | str", unit: str, to: str) -> dict[str, Any]:
    units = pint.UnitRegistry(non_int_type=Fraction)
    source, target = units.parse_units(unit), units.parse_units(to)
    if source.dimensionality != target.dimensionality:
        # The full names reveal a misreading, such as coulomb for C.
        names = ("*".join(pint.util.to_units_container(each)) for each in (source, target))
        raise ValueError(f"{unit} and {to} measure different things (read as {' and '.join(names)})")
    result = units.Quantity(Fraction(str(value)), source).to(target).magnitude
    return {"value": int(result) if result == int(result) else float(result), "unit": to}
