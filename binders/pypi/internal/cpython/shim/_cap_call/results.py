"""Writes a result as JSON."""

from _json import encode_basestring, make_encoder

from .arguments import TAGS
from .digits import AllDigits
from .refusal import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

EXACT = frozenset((type(None), bool, int))
SCALARS = (str, int, float, type(None))
LEAVES = frozenset(SCALARS) | EXACT
NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
MAX_DEPTH = 200


def dumps(form: object) -> str:
    make: Any = make_encoder
    with AllDigits():
        return "".join(make(None, None, encode_basestring, None, ":", ",", False, False, False)(form, 0))


def text_form(text: str) -> object:
    try:
        text.encode()
    except UnicodeEncodeError:
        # Most JSON readers replace a lone surrogate, even an escaped one.
        import re

        parts = enumerate(re.split("([\ud800-\udfff])", text))
        return {"$str": [ord(part) if i % 2 else part for i, part in parts if part]}
    return text


def has_plain_keys(mapping: "dict[Any, object]") -> bool:
    try:
        return "".join(mapping).isascii()
    except TypeError:
        return False


class Walk:
    """Turns a value into what JSON has."""

    def __init__(self) -> None:
        # The values that the current one lies in, by id, with their depth.
        self.enclosing: dict[int, int] = {}

    def form(self, value: "Any") -> object:
        kind = type(value)
        if kind is str:
            return value if value.isascii() else text_form(value)
        if kind in EXACT:
            return value
        if kind is float:
            return value if value - value == 0 else NOT_FINITE[repr(value)]

        enclosing, identity = self.enclosing, id(value)
        depth = len(enclosing)
        if identity in enclosing:
            return {"$cycle": depth - enclosing[identity]}
        if depth == MAX_DEPTH:
            raise Refusal("bad_result", "RecursionError", f"the result nests more than {MAX_DEPTH} deep")
        enclosing[identity] = depth
        if kind is not dict and kind is not list and kind is not tuple:
            from .objects import simplify

            value = simplify(value)
        if isinstance(value, dict):
            form = self.object_form(value)
        elif isinstance(value, SCALARS):
            form = self.form(value)
        elif isinstance(value, Tagged):
            form = {value.tag: self.form(value.content)}
        elif isinstance(value, (set, frozenset)):
            form = self.set_form(value)
        else:
            form = list(map(self.form, value))
        del enclosing[identity]
        return form

    def set_form(self, members: "Iterable[object]") -> object:
        forms: list[Any] = list(map(self.form, members))
        try:
            return sorted(forms)
        except TypeError:
            return sorted(forms, key=dumps)

    def object_form(self, mapping: "dict[object, object]") -> object:
        if len(mapping) != 1 and has_plain_keys(mapping):
            return dict(zip(mapping, map(self.form, mapping.values())))
        keys = list(map(self.form, mapping))
        values = list(map(self.form, mapping.values()))
        names = [key if type(key) is str else dumps(key) for key in keys if isinstance(key, SCALARS)]
        members = dict(zip(names, values))
        if len(members) == len(keys) and (len(members) != 1 or TAGS.isdisjoint(members)):
            return members
        return {"$dict": list(zip(keys, values))}


class Tagged:
    """A value that is written as {tag: content}."""

    def __init__(self, tag: str, content: object) -> None:
        self.tag, self.content = tag, content


def is_plain(value: object) -> bool:
    """Says whether a value has only JSON's own types. It takes a level at a time, and copies nothing."""
    level: list[Any] = [value]
    seen: set[int] = set()
    for _ in range(MAX_DEPTH):
        kinds = set(map(type, level))
        if kinds.issubset(LEAVES):
            return True
        if not kinds.issubset((*LEAVES, dict, list, tuple)):
            return False
        containers = {id(member): member for member in level if type(member) not in LEAVES}
        if not seen.isdisjoint(containers):
            return False  # perhaps a cycle
        seen.update(containers)
        level = []
        keys: set[object] = set()
        for container in containers.values():
            if type(container) is dict:
                keys.update(container)
                level += container.values()
            else:
                level += container
        if not TAGS.isdisjoint(keys) or not set(map(type, keys)).issubset((str,)):
            return False
    return False


def encode(key: str, value: object) -> bytes:
    if is_plain(value):
        try:
            return dumps({key: value}).encode()
        except ValueError:
            pass  # it has a number that is not finite, or a lone surrogate
    return dumps({key: Walk().form(value)}).encode()
