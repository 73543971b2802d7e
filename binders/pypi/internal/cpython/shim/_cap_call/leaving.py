"""Ends the process without taking the interpreter apart, where nobody could tell.

That takes longer than most calls. Threads and exit handlers run either way.
"""

import atexit
import gc
import os
import sys
from _frozen_importlib_external import ExtensionFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def find_c_flush() -> "Callable[[], object]":
    """C's buffers are not Python's, and os._exit would drop them."""
    c = __import__("_ctypes")  # ctypes itself takes milliseconds to import
    fflush = c.dlsym(c.dlopen(None), "fflush")
    return lambda: c.call_function(fflush, (None,))


class Exit:
    def __init__(self) -> None:
        # None while the function may exit by itself.
        self.status: int | None = None
        # The handlers of .pth files would run after ours.
        self.needs_teardown = atexit._ncallbacks() > 0
        self.flush_c: Callable[[], object] | None = None
        self.streams = [sys.stdout, sys.stderr]
        gc.freeze()
        atexit.register(self.leave)

    def survey(self) -> None:
        """Looks for finalizers and native code among the objects made since the last freeze."""
        kinds = set(map(type, gc.get_objects()))
        self.needs_teardown |= any(hasattr(kind, "__del__") for kind in kinds)
        native = ExtensionFileLoader in kinds or "_ctypes" in sys.modules
        if native and not self.flush_c and not self.needs_teardown:
            try:
                self.flush_c = find_c_flush()
            except (ImportError, OSError):
                self.needs_teardown = True

    def leave(self) -> None:
        # The listing itself takes one descriptor besides the standard three.
        if len(os.listdir("/proc/self/fd")) > 4:
            gc.unfreeze()  # so that the last search for garbage flushes every file
            return
        self.survey()
        if self.status is None or self.needs_teardown or self.streams != [sys.stdout, sys.stderr]:
            return
        try:
            for stream in self.streams:
                stream.flush()
        except (OSError, ValueError):
            return  # the teardown has its own way with a stream that is closed or broken
        if self.flush_c:
            self.flush_c()
        os._exit(self.status)
