"""Functions that use the process around them."""

import atexit
import multiprocessing
import os
import subprocess
import sys
import threading
import time


def square(number: int) -> int:
    return number * number


def pool(method: str) -> list[int]:
    with multiprocessing.get_context(method).Pool(2) as workers:
        return workers.map(square, [1, 2, 3])


def inherited() -> list[bool]:
    """Says whether a program, then a fork, has descriptor 3 or 4."""
    check = "import os; exit(any(os.path.exists(f'/proc/self/fd/{fd}') for fd in (3, 4)))"
    program = subprocess.run([sys.executable, "-c", check], close_fds=False).returncode
    if not os.fork():
        os._exit(any(os.path.exists(f"/proc/self/fd/{fd}") for fd in (3, 4)))
    return [bool(program), bool(os.wait()[1])]


def fork_and_return() -> str:
    if not os.fork():
        return "child"
    os.wait()
    return "parent"


def finish_late() -> None:
    def linger() -> None:
        time.sleep(0.02)
        print("thread")

    threading.Thread(target=linger).start()
    atexit.register(print, "atexit")


def leave_open(path: str) -> None:
    globals()["kept"] = file = open(path, "w")  # noqa: SIM115
    file.write("flushed")


def main() -> None:
    print(sys.argv[1:], sys.stdin.read(), sys.prefix)
