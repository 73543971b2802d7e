"""Prints facts about the running interpreter as JSON.

An image may hold no bytecode, so each import here can cost a compilation.
"""

import os
import sys
from _json import encode_basestring_ascii as quote

if sys.implementation.name != "cpython" or sys.version_info[:2] < (3, 9):
    sys.exit("its python3 is " + sys.implementation.name + " " + sys.version.split()[0])


def libc() -> str:
    """Names the C library and its version, as "glibc 2.36" or "musl 1.2.5"."""
    try:
        return os.confstr("CS_GNU_LIBC_VERSION") or ""
    except (OSError, ValueError):
        pass
    with open("/proc/self/maps") as maps:
        loaders = [line.split()[-1] for line in maps if "/ld-musl-" in line]
    if not loaders:
        return ""
    import subprocess

    banner = subprocess.run(loaders[:1], capture_output=True, text=True).stderr
    return "musl " + banner.partition("Version ")[2].partition("\n")[0]


def sources(folder: str) -> "list[str]":
    found = []
    for entry in os.scandir(folder):
        if entry.is_dir(follow_symlinks=False):
            if entry.name.isidentifier() and entry.name != "__pycache__":
                found += sources(entry.path)
        elif entry.name.endswith(".py") and entry.is_file():
            found.append(quote(entry.path) + ":" + str(entry.stat().st_size))
    return found


library = os.path.realpath(os.path.dirname(os.__file__))
facts = {
    "executable": os.path.realpath(sys.executable),
    "version": sys.version.split()[0],
    "abiFlags": sys.abiflags,
    "cacheTag": sys.implementation.cache_tag,
    "machine": os.uname().machine,
    "libc": libc(),
    "library": library,
}
members = [quote(key) + ":" + quote(value) for key, value in facts.items()]
members.append('"minor":' + str(sys.version_info[1]))
members.append('"is32Bit":' + str(sys.maxsize < 2**32).lower())
members.append('"sources":{' + ",".join(sources(library)) + "}")
print("{" + ",".join(members) + "}")
