"""What marker.sh does, as a console script."""

import os
import sys
import time


def main() -> None:
    path = "/marks/" + sys.argv[1]
    with open(path, "ab", buffering=0) as marks:
        marks.write(b"s")
        while os.path.exists(path + ".hold"):
            time.sleep(0.002)
        marks.write(b"e")
