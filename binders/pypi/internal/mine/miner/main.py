"""Answers one request."""

from __future__ import annotations

import contextlib
import gc
import json
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import stack_size
from typing import Any

from .catalog import catalog
from .exports import Artifact
from .finder import Site
from .resolve import resolve

# Older parsers recurse in C without a check. This holds the deepest tree that MAX_MARKS allows.
STACK_BYTES = 128 << 20


def answer(request: dict[str, Any]) -> object:
    artifact = Artifact(Site(request["site"], request["files"]))
    if "symbol" in request:
        return resolve(artifact, request["symbol"])
    return catalog(artifact)


def main(request: dict[str, Any]) -> None:
    gc.disable()  # nearly all that is made stays in use, and collecting would double the time
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(3000)
    stack_size(STACK_BYTES)
    with contextlib.redirect_stdout(sys.stderr):
        reply = ThreadPoolExecutor().submit(answer, request).result()
    for item in reply if isinstance(reply, list) else [reply]:
        print(json.dumps(item, separators=(",", ":")))
