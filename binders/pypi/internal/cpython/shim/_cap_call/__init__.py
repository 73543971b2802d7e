"""Makes one call: JSON in on descriptor 3, and a reply out on descriptor 4.

Start-up is most of a call's time. So this package imports only what Python has
already loaded, and anything else where a call turns out to need it.
"""

import gc
import os
import sys

from . import arguments, results, target
from .leaving import Exit
from .refusal import Refusal

INPUT, REPLY = 3, 4


class Channel:
    """The reply's descriptor, which no child process gets."""

    def __init__(self) -> None:
        self.is_open = True
        os.set_inheritable(REPLY, False)
        os.register_at_fork(after_in_child=self.close)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            os.close(REPLY)

    def send(self, reply: bytes) -> None:
        # A forked child that returns from the function is not the one that was asked.
        unsent = memoryview(reply)
        while self.is_open and unsent:
            unsent = unsent[os.write(REPLY, unsent) :]
        self.close()


def read_input() -> bytes:
    with open(INPUT, "rb", buffering=0) as source:
        return source.read()


def call(name: str, ending: Exit) -> object:
    os.set_inheritable(INPUT, False)
    # The import comes first, so that a sandbox which is started ahead of its call has done it.
    found = target.Target(name)
    ending.survey()
    args, kwargs = arguments.parse(read_input())
    # The collector was off until now: imports and JSON make much that lasts, and little garbage.
    gc.freeze()
    gc.enable()
    value = found.call(args, kwargs)
    if hasattr(type(value), "__await__") or hasattr(type(value), "__anext__"):
        from .asynchronous import finish

        return finish(value)
    return value


def main() -> None:
    del sys.argv[0]
    channel = Channel()
    ending = Exit()
    status = 0
    try:
        reply = results.encode("value", call(sys.argv[0], ending))
    except SystemExit:
        raise
    except BaseException as error:
        from .failures import describe

        status = 1
        described = error.reply if isinstance(error, Refusal) else describe(error)
        reply = results.encode("exception", described)
    channel.send(reply)
    ending.status = status
    sys.exit(status)
