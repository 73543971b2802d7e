"""Reads a request from stdin, with the source of the miner in it, and runs the miner."""

import importlib
import importlib.machinery
import json
import sys
from types import ModuleType
from typing import Optional

# No wheel's module can have this name, so none is ever mistaken for the miner.
PACKAGE = "cap-miner"


class Importer:
    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = {f"{PACKAGE}.{name}".removesuffix(".__init__"): text for name, text in sources.items()}

    def find_spec(self, name: str, *_: object) -> Optional[importlib.machinery.ModuleSpec]:
        if name not in self.sources:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=name == PACKAGE)  # type: ignore[arg-type]

    def create_module(self, _: object) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self.sources[module.__name__], module.__name__, "exec"), vars(module))


request = json.load(sys.stdin)
sys.meta_path.append(Importer(request["sources"]))
importlib.import_module(PACKAGE + ".main").main(request)
