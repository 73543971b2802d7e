"""Prints where the running interpreter is installed, as fields that end in NUL."""

import os
import sys

if sys.implementation.name != "cpython" or sys.version_info[:2] < (3, 9):
    sys.exit("it is " + sys.implementation.name + " " + sys.version.split()[0])

name = "python" + str(sys.version_info[0]) + "." + str(sys.version_info[1])
name += "t" if "t" in sys.abiflags else ""
executable = os.path.realpath(sys.executable)
if os.path.exists(os.path.join(os.path.dirname(os.path.dirname(executable)), "pyvenv.cfg")):
    # A virtual environment's copy cannot find libraries relative to itself.
    executable = os.path.realpath(os.path.join(sys.base_exec_prefix, "bin", name))
extensions = next((entry for entry in sys.path if entry.endswith("lib-dynload")), "")
library = os.path.dirname(os.path.realpath(os.__file__))

for field in (name, executable, library, extensions, sys.platlibdir):
    sys.stdout.buffer.write(os.fsencode(field) + b"\0")
