#!/usr/bin/env python3
"""Binds exe:URL and exe:PATH: one static Linux program, run with nothing beside it."""

import hashlib
import http.client
import io
import json
import os
import struct
import sys
import tarfile
import urllib.error
import urllib.parse
import urllib.request
from typing import Any

Json = dict[str, Any]

MOST_BYTES = 512 << 20
# By uname: the platform, and the number that ELF gives its CPU.
MACHINES = {"x86_64": ("linux/amd64", 62), "aarch64": ("linux/arm64", 183)}
PLATFORM, CPU = MACHINES[os.uname().machine]


class BindError(Exception):
    def __init__(self, code: str, message: str, hint: str = "") -> None:
        self.error = {"code": code, "message": message, "hint": hint}


def send(message: Json, data: bytes = b"") -> None:
    sys.stdout.buffer.write(json.dumps({**message, "size": len(data)}).encode() + b"\n")
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def call(method: str, params: Json, data: bytes = b"") -> Any:
    send({"method": method, "params": params}, data)
    answer = json.loads(sys.stdin.buffer.readline())
    if "error" in answer:
        raise BindError(**answer["error"])
    return answer["result"]


def read(url: urllib.parse.SplitResult, name: str, offline: bool) -> bytes:
    """Messages give only the name, since the rest of a URL may hold a credential."""
    if url.scheme and offline:
        raise BindError("offline", f"{name} is not stored")
    try:
        with urllib.request.urlopen(url.geturl()) if url.scheme else open(url.path, "rb") as source:
            program: bytes = source.read(MOST_BYTES + 1)
            # A read of a given size takes a connection that broke for the end.
            if len(program) <= MOST_BYTES and getattr(source, "length", None):
                raise BindError("unavailable", f"the download of {name} broke off")
    except urllib.error.HTTPError as error:
        codes = {401: "unauthorized", 403: "unauthorized", 404: "not_found"}
        raise BindError(codes.get(error.code, "unavailable"), f"{name}: {error}") from error
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError) as error:
        hint = "a path is one inside the binder's --mount"
        raise BindError("not_found", f"there is no file {url.path}", hint) from error
    except OSError as error:
        raise BindError("unavailable", f"cannot read {name}: {error}") from error
    except (http.client.HTTPException, ValueError) as error:
        raise BindError("unavailable", f"cannot read {name}: {type(error).__name__}") from error
    if len(program) > MOST_BYTES:
        raise BindError("too_large", f"{name} is over {MOST_BYTES >> 20} MiB")
    return program


def is_static(program: bytes) -> bool:
    """Whether it is a 64-bit ELF file for this CPU, with no segment that names a loader."""
    try:
        magic, cpu, table, size, count = struct.unpack_from("<6s12xH12xQ14xHH", program)
        segments = [struct.unpack_from("<I", program, table + i * size)[0] for i in range(count)]
    except (struct.error, OverflowError):
        return False
    return (magic, cpu) == (b"\x7fELF\x02\x01", CPU) and 3 not in segments


def store(program: bytes, name: str, checksum: str, pinned: str) -> str:
    if checksum and checksum.lower() != "sha256=" + hashlib.sha256(program).hexdigest():
        raise BindError("integrity", f"{name} does not match #{checksum}")
    if not is_static(program):
        raise BindError("unsupported", f"{name} is not a static program for {PLATFORM}")
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        entry = tarfile.TarInfo(f"bin/{name}")
        entry.size, entry.mode = len(program), 0o755
        archive.addfile(entry, io.BytesIO(program))
    return str(call("put", {"digest": pinned}, layer.getvalue())["digest"])


def bind(request: Json) -> Json:
    scheme, _, place = request["locator"].partition(":")
    if scheme != "exe":
        raise BindError("unknown_locator", "this binder takes exe:URL and exe:PATH")
    place, at, pinned = place.partition("@sha256:")
    pins = [pin["digest"] for pin in request.get("pins", []) if pin["role"] == "artifact"]
    digest = "sha256:" + pinned if at else next(iter(pins), "")
    try:
        url = urllib.parse.urlsplit(place)
    except ValueError as error:
        raise BindError("usage", "the locator's URL is malformed") from error
    name = url.path.rpartition("/")[2]
    if url.scheme not in ("", "http", "https") or not name or url.username or "\0" in place:
        raise BindError("usage", "the locator names no file", "write exe:https://HOST/NAME")
    if request.get("symbol") or request.get("platform", PLATFORM) != PLATFORM:
        raise BindError("usage", f"a program has no symbols, and is for {PLATFORM}")

    evidence = "the pinned program is stored"
    if not (digest and call("has", {"digest": digest})):
        program = read(url, name, request.get("offline", False))
        digest = store(program, name, url.fragment, digest)
        evidence = f"a static program, whose SHA-256 is {hashlib.sha256(program).hexdigest()}"
    purl = f"pkg:exe/{urllib.parse.quote(name)}@{digest}"
    return {
        "immutableArtifact": f"exe:{name}@{digest}",
        "authority": {"complete": False, "effects": ["custom:external.opaque-effects"]},
        "evidence": [evidence],
        "materials": [{"role": "artifact", "purl": purl, "digest": digest}],
        "workload": {
            "kind": "linux",
            "convention": "command",
            "platform": PLATFORM,
            "layers": [{"digest": digest, "format": "tar"}],
            "entrypoint": [f"/bin/{name}"],
        },
    }


def answer(request: Json) -> Json:
    if request.get("protocol") == 1 and request.get("method") == "describe":
        return {"protocol": 1, "id": "example/exe", "substrate": "exe", "scheme": "exe"}
    if request.get("protocol") == 1 and request.get("method") == "bind":
        return bind(request["params"])
    raise BindError("unsupported", "this binder has describe and bind, of protocol 1")


if __name__ == "__main__":
    try:
        send({"result": answer(json.loads(sys.stdin.buffer.readline()))})
    except BindError as failure:
        send({"error": failure.error})
