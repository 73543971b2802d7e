"""Answers one request."""

from __future__ import annotations

import contextlib
import gc
import json
import os
import sys
import threading
import warnings
from typing import Any

from .exports import Artifact
from .finder import Site
from .resolve import resolve

# Older parsers recurse in C without a check. This holds the deepest tree that MAX_MARKS allows.
STACK_BYTES = 128 << 20


def answer(request: dict[str, Any]) -> list[Any]:
    artifact = Artifact(Site(request["site"], request["files"]))
    if "symbol" in request:
        return [resolve(artifact, request["symbol"])]
    from .catalog import catalog  # a run should not wait for this to compile

    return catalog(artifact)


def main(request: dict[str, Any]) -> None:
    """Prints the reply, one JSON document a line."""
    gc.disable()  # nearly all that is made stays in use, and collecting would double the time
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(3000)
    threading.stack_size(STACK_BYTES)
    replies: list[list[Any]] = []
    worker = threading.Thread(target=lambda: replies.append(answer(request)))
    with contextlib.redirect_stdout(sys.stderr):
        worker.start()
        worker.join()
    for item in replies[0] if replies else ():
        print(json.dumps(item, separators=(",", ":")))
    sys.stdout.flush()
    os._exit(0 if replies else 1)  # freeing the trees would take a while
