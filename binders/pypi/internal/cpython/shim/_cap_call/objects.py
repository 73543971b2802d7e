"""Says what a value of any other type is made of."""

import os
import sys
from _collections_abc import Iterator, Mapping, Sequence, Set, ValuesView

from .refusal import Refusal, full_name
from .results import Tagged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Rule = Callable[[Any], object]


def binary(data: "Any") -> Tagged:
    from binascii import b2a_base64

    return Tagged("$bytes", b2a_base64(bytes(data), newline=False).decode())


def duration(count: int, decimals: int) -> str:
    """Writes count units, each of which is a second with the point moved left by decimals."""
    seconds, fraction = divmod(abs(count), 10**decimals)
    after_point = f".{fraction:0{decimals}}".rstrip("0").rstrip(".")
    return f"{'-' if count < 0 else ''}PT{seconds}{after_point}S"


def timedelta(value: "Any") -> str:
    # A subclass may redefine the parts, so they are read through the base class.
    base = sys.modules["datetime"].timedelta
    return duration(base.__floordiv__(value, base(microseconds=1)), 6)


def numpy_duration(value: "Any") -> str:
    unit, step = sys.modules["numpy"].datetime_data(value.dtype)
    count = int(value.astype("int64")) * step
    if unit in ("Y", "M"):
        return f"{'-' if count < 0 else ''}P{abs(count)}{unit}"
    seconds = {"W": 604800, "D": 86400, "h": 3600, "m": 60}.get(unit, 1)
    return duration(count * seconds, {"ms": 3, "us": 6, "ns": 9, "ps": 12, "fs": 15, "as": 18}.get(unit, 0))


def numpy_scalar(value: "Any") -> object:
    if value.dtype.names:
        return list(value)
    if value.dtype.kind in "mM":
        if str(value) == "NaT":
            return None
        return str(value) if value.dtype.kind == "M" else numpy_duration(value)
    item = value.item()
    # Python has no number as wide as a long double.
    return str(value) if type(item) is type(value) else simplest(item)


def numpy_array(array: "Any") -> object:
    # tolist would give times in nanoseconds as bare integers.
    if array.dtype.kind not in "mMV" or hasattr(array, "mask"):
        return simplest(array.tolist())
    return list(array) if array.ndim else numpy_scalar(array[()])


def data_frame(frame: "Any") -> object:
    rows = list(frame.itertuples(index=False, name=None)) or [()] * len(frame)
    return {"columns": frame.columns, "index": frame.index, "data": rows}


def fields(names: "Any") -> "Rule":
    return lambda value: {name: getattr(value, name) for name in names}


def converted_by(method: str) -> "Rule":
    return lambda value: simplest(getattr(value, method)())


# The first rule whose class fits is used. A value's class is loaded already, so nothing is imported.
RULES: "list[tuple[str, str, Rule]]" = [
    ("enum", "Enum", lambda member: simplest(member.value)),
    ("pandas", "NaT NA", lambda _: None),
    ("pandas", "DataFrame", data_frame),
    ("pandas", "Series", lambda series: {"name": series.name, "index": series.index, "data": list(series)}),
    ("pandas", "Index", list),
    ("pandas.api.extensions", "ExtensionArray", list),
    ("pandas", "Timedelta", lambda value: numpy_scalar(value.to_timedelta64())),
    ("pandas", "Period Interval", str),
    ("numpy", "ndarray", numpy_array),
    ("numpy", "generic", numpy_scalar),
    ("numpy", "dtype", str),
    ("builtins", "str", str.__str__),
    ("builtins", "int", int.__int__),
    ("builtins", "float", float.__float__),
    ("builtins", "bytes bytearray memoryview", binary),
    ("builtins", "complex", lambda number: Tagged("$complex", [number.real, number.imag])),
    ("datetime", "date time", lambda moment: str(moment.isoformat())),
    ("datetime", "timedelta", timedelta),
    ("datetime", "timezone", str),
    ("zoneinfo", "ZoneInfo", str),
    ("decimal", "Decimal", str),
    ("fractions", "Fraction", str),
    ("uuid", "UUID", str),
    ("ipaddress", "IPv4Address IPv6Address IPv4Network IPv6Network", str),
    ("collections", "UserString", str),
    ("array", "array", list),
    ("types", "SimpleNamespace", vars),
    ("io", "BytesIO StringIO", lambda buffer: simplest(buffer.getvalue())),
    ("pydantic.main", "BaseModel", dict),
    ("tomlkit.items", "Bool", bool),
]
known: "dict[type, Rule]" = {}


def rule_for(kind: type) -> "Rule":
    for module, names, rule in RULES:
        for name in names.split():
            found = getattr(sys.modules.get(module), name, None)
            if found is not None and issubclass(kind, found if isinstance(found, type) else type(found)):
                return rule
    if hasattr(kind, "__dataclass_fields__"):
        return fields([field.name for field in sys.modules["dataclasses"].fields(kind)])
    if hasattr(kind, "__attrs_attrs__"):
        return fields([attribute.name for attribute in kind.__attrs_attrs__])
    if issubclass(kind, os.PathLike):
        return os.fsdecode
    if issubclass(kind, Mapping):
        return lambda mapping: dict(mapping.items())
    if issubclass(kind, (set, frozenset)):
        return frozenset
    if issubclass(kind, (Sequence, Set, ValuesView, Iterator)):
        return iter
    for method in ("to_dict", "to_list", "tolist", "to_pylist"):
        if callable(getattr(kind, method, None)):
            return converted_by(method)
    message = f"the function returned, but its result holds a {full_name(kind)}, which has no JSON form"
    raise Refusal("bad_result", full_name(kind), message)


def simplify(value: object) -> object:
    """Gives a JSON scalar, a dict, a set, a Tagged or an iterable, whose parts may be anything."""
    kind = type(value)
    if kind not in known:
        known[kind] = rule_for(kind)
    return known[kind](value)


def simplest(value: object) -> object:
    return value if value is None or type(value) in (bool, int, float, str, list) else simplify(value)
