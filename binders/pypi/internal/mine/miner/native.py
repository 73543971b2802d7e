"""Evidence for the names of a compiled module, from its bytes."""

from __future__ import annotations

import contextlib
import mmap
import re
import struct
import zlib
from functools import cached_property
from typing import TYPE_CHECKING

from .elf import Image
from .values import Guess, Value

if TYPE_CHECKING:
    from .module import Module

MAX_INFLATED = 8 << 20
# After this many searches of a binary, an index of its strings pays for itself.
SEARCHES_BEFORE_INDEX = 100
CYTHON_INTERNALS = ("array", "Enum", "memoryview", "_memoryviewslice")


class Native(Value):
    """Something whose name is in a binary."""

    def __init__(self, binary: Binary, doc: str | None = None, is_class: bool = False) -> None:
        self.binary, self.home = binary, binary.module
        self.doc, self.is_class = doc or "", is_class
        self.callable = True if doc is not None else None

    def attr(self, name: str) -> Value | None:
        return Native(self.binary) if self.binary.mentions(name) else self.binary.unmentioned()


class Binary:
    def __init__(self, path: str, module: Module) -> None:
        self._path, self.module = path, module
        self._found: dict[str, Native] = {}
        self._searches = 0

    @cached_property
    def _data(self) -> mmap.mmap | bytes:
        with open(self._path, "rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.read(1) else b""

    @cached_property
    def _cython(self) -> bool:
        return self._data.find(b"__pyx_", 0) >= 0 or self._data.find(b"cython_runtime", 0) >= 0

    @cached_property
    def _unterminated(self) -> bool:
        """Rust, bytecode and newer Cython keep a name's length apart, so no NUL ends it."""
        return self._cython or self._path.endswith(".pyc") or self._data.find(b"/rustc/", 0) >= 0

    @cached_property
    def _inflated(self) -> bytes:
        """Cython may compress the names of a module into one zlib stream."""
        for start in re.finditer(b"\x78\xda", self._data) if self._cython else ():
            with contextlib.suppress(zlib.error), memoryview(self._data) as view:
                stream = view[start.start() : start.start() + (1 << 20)]
                text = zlib.decompressobj().decompress(stream, MAX_INFLATED)
                if b"__name__" in text:
                    return text
        return b""

    @cached_property
    def _strings(self) -> set[bytes]:
        return {found[1] for found in re.finditer(rb"(?<!\w)(\w{3,100})\0", self._data)}

    @cached_property
    def _packed(self) -> bool:
        return any(self._data.find(sign, 0) >= 0 for sign in (b"COMPRESS_STRINGS", b"LZSS string"))

    def mentions(self, name: str) -> bool:
        text = name.encode()
        self._searches += 1
        if self._searches > SEARCHES_BEFORE_INDEX and text in self._strings:
            return True
        # A linker may store one string as the end of another, so only the end is matched.
        if self._data.find(text + b"\0", 0) >= 0:
            return True
        return self._unterminated and (self._data.find(text, 0) >= 0 or text in self._inflated)

    def unmentioned(self) -> Value | None:
        """The absence of a name proves nothing if Cython packed the names in some other way."""
        return Guess() if self._packed and not self._inflated else None

    def find(self, name: str) -> Value | None:
        if name in self.listed:
            return self.listed[name]
        if name not in self._found:
            if not self.mentions(name):
                return self.unmentioned()
            self._found[name] = Native(self)
        return self._found[name]

    @cached_property
    def listed(self) -> dict[str, Native]:
        """The functions and classes that the binary's own tables declare."""
        try:
            return self._read_tables(Image(self._data))
        except (struct.error, ValueError):
            return {}

    def _read_tables(self, image: Image) -> dict[str, Native]:
        full = self.module.name
        leaf = full.rpartition(".")[2]
        listed: dict[str, Native] = {}
        methods: dict[str, str] = {}
        for slot in image.pointers:
            text = image.string(slot, 200)
            owner, _, name = text.rpartition(".")
            if not name.isidentifier():
                continue
            if text in (full, leaf):  # a PyModuleDef has a name, a doc, a size and then its methods
                entry = image.pointers.get(slot + 24, 0)
                while _is_method(image, entry):
                    listed[image.string(entry)] = Native(self, image.string(entry + 24))
                    entry += 32
            elif owner in (full, leaf) and 0 < image.word(slot + 8) & 0xFFFFFFFF < 1 << 16:
                # A type has its name and then its size. A static one has its doc further on.
                listed[name] = Native(self, image.string(slot + 152), is_class=True)
            elif self._cython and not owner and _is_method(image, slot):
                methods.setdefault(name, image.string(slot + 24))
        # Exceptions are made from their full names, and Cython has each function's for tracebacks.
        for found in re.finditer(re.escape(full.encode()) + rb"\.(\w+)\0", self._data):
            name = found[1].decode()
            if name in methods or name.endswith(("Error", "Exception", "Warning")):
                listed.setdefault(name, Native(self, methods.get(name, ""), is_class=name not in methods))
        hidden = CYTHON_INTERNALS if self._cython else ()
        return {name: value for name, value in listed.items() if name[:2] != "__" and name not in hidden}


def _is_method(image: Image, slot: int) -> bool:
    """A PyMethodDef has a name, a function, flags and a doc."""
    return image.string(slot, 200).isidentifier() and 0 < image.word(slot + 16) < 1 << 10
