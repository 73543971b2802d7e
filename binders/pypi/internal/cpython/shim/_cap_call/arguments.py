"""Turns a call's input into arguments."""

import os
from _json import make_scanner

from .digits import AllDigits
from .refusal import bad_input

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Arguments = tuple[list[object], dict[str, object]]

# An object whose only key is one of these stands for a value that JSON lacks.
TAGS = frozenset(
    (
        *("$bytes", "$str", "$float", "$complex", "$decimal", "$fraction", "$uuid", "$path"),
        *("$date", "$time", "$datetime", "$timedelta", "$tuple", "$set", "$dict", "$cycle"),
    )
)
# A contract's schemas describe plain JSON, in which such keys are only data.
if "CAP_PLAIN_JSON" in os.environ:
    TAGS = frozenset()


def untag(members: "dict[str, Any]") -> object:
    if len(members) == 1 and not TAGS.isdisjoint(members):
        from .tagged import build

        return build(*members.popitem())
    return members


class Settings:
    """What the scanner needs of a json.JSONDecoder. Importing json would take milliseconds."""

    strict = True
    object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int

    def __init__(self, text: str) -> None:
        self.object_hook = untag if "$" in text or "\\u0024" in text else None


def load(text: str) -> object:
    settings: Any = Settings(text)
    try:
        value, end = make_scanner(settings)(text, 0)
        if end == len(text):
            return value
    except Exception:
        pass  # the scanner cannot word its errors without the json package
    import json

    return json.loads(text)


def parse(data: bytes) -> Arguments:
    try:
        text = data.decode().removeprefix("\ufeff").strip(" \t\r\n")
        with AllDigits():
            value = load(text) if text else []
    except (ValueError, RecursionError) as error:
        raise bad_input(f"the input is not JSON that Python can read: {error}") from None
    if not isinstance(value, (list, dict)):
        raise bad_input("the input must be an array or an object: to pass one value, write [value]")
    return split(value)


def split(value: "list[object] | dict[str, object]") -> Arguments:
    if isinstance(value, list):
        return value, {}
    if not value.keys() <= {"args", "kwargs"}:
        return [], value
    args, kwargs = value.get("args", []), value.get("kwargs", {})
    if not isinstance(args, list) or not isinstance(kwargs, dict):
        raise bad_input(
            '"args" must be an array and "kwargs" an object: '
            'to pass a parameter that has one of those names, write {"kwargs": {"args": value}}'
        )
    return args, kwargs
