"""Leaves output for the exit to deliver."""

import os
import sys


def leave_unflushed(how: str) -> None:
    class Finalized:
        def __del__(self, write=os.write) -> None:
            write(1, how.encode())

    if how == "finalizer":
        sys.kept = Finalized()
    elif how == "cycle":
        sys.kept = Finalized()
        sys.kept.itself = sys.kept
    elif how == "wrapper":
        sys.kept = open(1, "w", closefd=False)  # noqa: SIM115
        sys.kept.write("wrapper")
    elif how == "c":
        import ctypes

        ctypes.CDLL(None).printf(b"c")
    else:
        print(how, end="")
