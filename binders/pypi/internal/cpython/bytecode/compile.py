"""Compiles sources to the bytes of their .pyc files, and runs none of them.

A request is a path and a source, each after its length; an empty source is read
from the path. Each answer follows its length too, and is empty if the source does
not compile. The same requests always give the same answers.
"""

import gc
import marshal
import os
import sys
from _frozen_importlib_external import MAGIC_NUMBER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

# The layer is immutable, so the file is of the kind that is never compared with its source.
HEADER = MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)
# Before 3.11, marshal writes a frozenset in an order that differs between processes. A list
# has the same layout, so each set is written as a sorted list behind a mark, then relabelled.
MARK = [StopIteration, ..., None] * 8


def with_sets_as_lists(code: "CodeType") -> "CodeType":
    constants: list[object] = []
    for constant in code.co_consts:
        if isinstance(constant, frozenset):
            constants.append(MARK + sorted(constant, key=repr))
        else:
            constants.append(with_sets_as_lists(constant) if type(constant) is type(code) else constant)
    return code.replace(co_consts=tuple(constants))


def dump(code: "CodeType") -> bytes:
    if sys.version_info >= (3, 11):
        return marshal.dumps(code)
    *parts, last = marshal.dumps(with_sets_as_lists(code)).split(marshal.dumps(MARK)[5:])
    relabelled = []
    for part in parts:
        kind = part[-5] & 0x80 | ord(">")  # the top bit says that the object is numbered
        size = int.from_bytes(part[-4:], "little") - len(MARK)
        relabelled.append(part[:-5] + bytes([kind]) + size.to_bytes(4, "little"))
    return b"".join(relabelled) + last


def read() -> bytes:
    return sys.stdin.buffer.read(int.from_bytes(sys.stdin.buffer.read(4), "big"))


def answer(path: str, source: bytes) -> bytes:
    try:
        if not source:
            with open(path, "rb") as file:
                source = file.read()
        return HEADER + dump(compile(source, path, "exec", dont_inherit=True))
    except Exception:
        return b""


gc.disable()
while name := read():
    compiled = answer(os.fsdecode(name), read())
    sys.stdout.buffer.write(len(compiled).to_bytes(4, "big") + compiled)
