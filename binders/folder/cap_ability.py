"""Calls the function of the folder that is the working directory."""

import os
import sys


def call(**inputs: object) -> object:
    module, _, function = os.environ.pop("CAP_ABILITY").partition(":")
    sys.path.insert(0, os.getcwd())
    __import__(module)
    found = sys.modules[module]
    for name in function.split("."):
        found = getattr(found, name)
    if not callable(found):
        raise TypeError(f"{module}.{function} is not a function")
    return found(**inputs)
