#!/usr/bin/env python3
"""Binds myscheme:NAME to the shell script /scripts/NAME.sh."""

import io
import json
import re
import sys
import tarfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SCHEME = "myscheme"


class BindError(Exception):
    def __init__(self, code: str, message: str, hint: str = "") -> None:
        self.error = {"code": code, "message": message, "hint": hint}


def fetch(name: str) -> bytes:
    try:
        return Path(f"/scripts/{name}.sh").read_bytes()
    except FileNotFoundError:
        hint = "put it in the folder that the binder has as --mount FOLDER:/scripts"
        raise BindError("not_found", f"there is no script {name}.sh", hint) from None


def layer(script: bytes) -> bytes:
    """It has no times or owners, so the same script always has the same digest."""
    files = io.BytesIO()
    with tarfile.open(fileobj=files, mode="w") as archive:
        entry = tarfile.TarInfo("app/script.sh")
        entry.size = len(script)
        archive.addfile(entry, io.BytesIO(script))
    return files.getvalue()


def bind(request: Json) -> Json:
    """Describes what to run. It never runs it."""
    scheme, _, rest = request["locator"].partition(":")
    name, _, stored = rest.partition("@")
    if scheme != SCHEME:
        raise BindError("unknown_locator", f"this binder takes {SCHEME}:NAME")
    if not re.fullmatch(r"\w[\w.-]{0,63}", name, re.ASCII):
        raise BindError("usage", f"the locator is not {SCHEME}:NAME")
    if request.get("symbol"):
        raise BindError("no_such_symbol", "a script has no symbols")
    for pin in request.get("pins", []):
        if pin["role"] == "artifact":
            stored = pin["digest"]
    # Pinned content is used as it is, wherever the name now points.
    if not (stored and call("has", {"digest": stored})):
        stored = call("put", {"digest": stored}, layer(fetch(name)))["digest"]

    runtime = call("bind", {"locator": request.get("runtime", "")})
    materials = [{"role": "artifact", "purl": f"pkg:{SCHEME}/{name}", "digest": stored}]
    materials += [{**m, "role": "runtime"} if m["role"] == "artifact" else m for m in runtime["materials"]]
    return {
        "immutableArtifact": f"{SCHEME}:{name}@{stored}",
        "authority": {"complete": False, "effects": ["custom:external.opaque-effects"]},
        "evidence": [f"{name}.sh is stored in the layer {stored}"],
        "materials": materials,
        "workload": {
            "kind": "linux",
            "convention": "command",
            **{key: runtime["workload"].get(key) for key in ("platform", "image", "env")},
            "layers": [{"digest": stored, "format": "tar"}],
            "entrypoint": ["sh", "/app/script.sh"],
        },
    }


def serve(request: Json) -> Json:
    method = request.get("method") if request.get("protocol") == 1 else None
    if method == "describe":
        return {"protocol": 1, "id": f"example/{SCHEME}", "substrate": SCHEME, "scheme": SCHEME}
    if method == "bind":
        return bind(request["params"])
    raise BindError("unsupported", "this binder has describe and bind, of protocol 1")


def write(message: Json, data: bytes = b"") -> None:
    line = json.dumps({**message, "size": len(data)}) + "\n"
    sys.stdout.buffer.write(line.encode() + data)
    sys.stdout.buffer.flush()


def call(method: str, params: Json, data: bytes = b"") -> Any:
    """Asks the broker. The bytes that get, recall and run give are the result."""
    write({"method": method, "params": params}, data)
    reply = json.loads(sys.stdin.buffer.readline())
    if "error" in reply:
        raise BindError(**reply["error"])
    return (
        sys.stdin.buffer.read(reply.get("size", 0)) if method in ("get", "recall", "run") else reply["result"]
    )


if __name__ == "__main__":
    try:
        write({"result": serve(json.loads(sys.stdin.buffer.readline()))})
    except BindError as failure:
        write({"error": failure.error})
