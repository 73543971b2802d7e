"""Calls the function of the folder that is the working directory."""

import os
import sys
from importlib import machinery
from types import CodeType

FOLDER = os.getcwd() + "/"


class Loader(machinery.SourceFileLoader):
    """Gives code relative file names, as only those are shown in a failure's frames."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path.removeprefix(FOLDER))


def finder(path: str) -> machinery.FileFinder:
    if not (path + "/").startswith(FOLDER) or not os.path.isdir(path):
        raise ImportError(path)
    extensions = (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES)
    return machinery.FileFinder(path, extensions, (Loader, machinery.SOURCE_SUFFIXES))


def call(**inputs: object) -> object:
    module, _, function = os.environ.pop("CAP_ABILITY").partition(":")
    sys.path_hooks.insert(0, finder)
    sys.path.insert(0, FOLDER)
    __import__(module)
    found = sys.modules[module]
    for name in function.split("."):
        found = getattr(found, name)
    if not callable(found):
        raise TypeError(f"{module}.{function} is not a function")
    return found(**inputs)
