"""Really imports each "module symbol" line of stdin. The first line is the site-packages folder."""

import functools
import importlib
import site
import sys

site.addsitedir(input())
for line in sys.stdin:
    module, symbol = line.split()
    found = functools.reduce(getattr, symbol.split("."), importlib.import_module(module))
    assert callable(found) or isinstance(found, property), line
