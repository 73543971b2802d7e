"""Follows the pointers in the static data of a 64-bit, little-endian shared library."""

from __future__ import annotations

import mmap
import struct

LOADED_SEGMENT, RELOCATION_SECTION = 1, 4
RELATIVE = (8, 1027)  # on x86-64 and on AArch64
MAX_POINTERS = 500_000


class Image:
    """Raises ValueError or struct.error for a file that is anything else."""

    def __init__(self, data: mmap.mmap | bytes) -> None:
        if data[:6] != b"\x7fELF\x02\x01":
            raise ValueError("not a 64-bit little-endian ELF file")
        self._data = data
        segments_at, sections_at = struct.unpack_from("<QQ", data, 32)
        segment_size, segments, section_size, sections = struct.unpack_from("<4H", data, 54)
        self._segments: list[tuple[int, int, int]] = []
        for i in range(min(segments, 64)):
            kind, offset, address, size = self._unpack("<I4xQQ8xQ", segments_at + i * segment_size)
            if kind == LOADED_SEGMENT:
                self._segments.append((address, size, offset))
        # Where each pointer is, and where it points.
        self.pointers: dict[int, int] = {}
        room = MAX_POINTERS
        for i in range(sections):
            kind, offset, size = self._unpack("<4xI16xQQ", sections_at + i * section_size)
            if kind == RELOCATION_SECTION:
                count = min(size // 24, room)
                room -= count
                entries = struct.iter_unpack("<QI4xQ", data[offset : offset + 24 * count])
                self.pointers.update((slot, target) for slot, how, target in entries if how in RELATIVE)

    def _unpack(self, layout: str, offset: int) -> tuple[int, ...]:
        return struct.unpack(layout, self._data[offset : offset + struct.calcsize(layout)])

    def _read(self, address: int, limit: int) -> bytes:
        for start, size, offset in self._segments:
            if start <= address < start + size:
                return self._data[offset + address - start : offset + min(address - start + limit, size)]
        return b""

    def word(self, address: int) -> int:
        """The number at an address, or 0 if there is a pointer."""
        return 0 if address in self.pointers else int.from_bytes(self._read(address, 8), "little")

    def string(self, slot: int, limit: int = 4096) -> str:
        """The C string to which slot points, if it is a pointer."""
        if slot not in self.pointers:
            return ""
        return self._read(self.pointers[slot], limit).partition(b"\0")[0].decode(errors="replace")
