"""Copies the running installation into the folder argv[1], and prints the copy's library folder."""

import os
import shutil
import sys

library = os.path.dirname(os.__file__)
copy = os.path.join(sys.argv[1], sys.platlibdir, os.path.basename(library))
unneeded = shutil.ignore_patterns("site-packages", "test", "__pycache__", "config-*", "sitecustomize.py")
shutil.copytree(library, copy, ignore=unneeded)
os.mkdir(os.path.join(sys.argv[1], "bin"))
shutil.copy(os.path.realpath(sys.executable), os.path.join(sys.argv[1], "bin", "python3"))
print(copy, end="")
