"""Builds the values that JSON lacks from their tagged forms, such as {"$bytes": "aGk="}."""

from .refusal import bad_input

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import timedelta
    from typing import Any

# These are built from text by the class itself.
CLASSES = {
    "$decimal": ("decimal", "Decimal"),
    "$fraction": ("fractions", "Fraction"),
    "$uuid": ("uuid", "UUID"),
    "$path": ("pathlib", "Path"),
    "$float": ("builtins", "float"),
}


def build(tag: str, form: "Any") -> object:
    if tag == "$cycle":
        raise bad_input("an input cannot hold $cycle")
    from_array = tag in ("$str", "$complex", "$tuple", "$set", "$dict")
    if not isinstance(form, list if from_array else str):
        raise bad_input(f"{tag} takes {'an array' if from_array else 'a string'}")
    try:
        return from_items(tag, form) if isinstance(form, list) else from_text(tag, form)
    except (ValueError, TypeError, ArithmeticError) as error:
        raise bad_input(f"{form!r:.80} is not a valid {tag}: {error}") from None


def from_items(tag: str, items: "list[Any]") -> object:
    if tag == "$str":
        return "".join(item if isinstance(item, str) else chr(item) for item in items)
    if tag == "$complex":
        return complex(*map(float, items))
    if tag == "$set":
        return {hashable(item) for item in items}
    if tag == "$dict":
        return {hashable(key): value for key, value in items}
    return tuple(items)


def hashable(value: object) -> object:
    if isinstance(value, list):
        return tuple(map(hashable, value))
    return frozenset(value) if isinstance(value, set) else value


def from_text(tag: str, text: str) -> object:
    if tag in CLASSES:
        module, name = CLASSES[tag]
        return getattr(__import__(module), name)(text)
    if tag == "$bytes":
        import base64

        return base64.b64decode("".join(text.split()), validate=True)
    if tag == "$timedelta":
        return duration(text)
    import datetime

    # Python reads the suffix Z only from 3.11.
    return getattr(datetime, tag[1:]).fromisoformat(text[:-1] + "+00:00" if text.endswith("Z") else text)


def duration(text: str) -> "timedelta":
    import re
    from datetime import timedelta

    match = re.fullmatch(r"(-?)P(?=.)(?:(\d+)D)?(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)(\.\d+)?S)?)?", text)
    if not match:
        raise ValueError("write days, hours, minutes and seconds, as P1DT2H3M4.5S")
    sign, *whole, fraction = match.groups("0")
    days, hours, minutes, seconds = map(int, whole)
    length = timedelta(days, seconds, float(fraction) * 1e6, minutes=minutes, hours=hours)
    return -length if sign else length
