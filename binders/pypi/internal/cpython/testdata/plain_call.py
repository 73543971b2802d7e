"""Makes a call with no help from cap, and writes its value as JSON to the file argv[4].

The arguments before that are the symbol, its input, and an expression that stands for the
call if it is not empty. There, f is the symbol and args the input.
"""

import json
import pkgutil
import sys

symbol, text, expression, destination = sys.argv[1:]
f, args = pkgutil.resolve_name(symbol), json.loads(text)
if isinstance(f, type(sys)):  # the function hides a module of the same name
    f = pkgutil.resolve_name(":".join(symbol.rsplit(".", 1)))
if expression:
    value = eval(expression, {"f": f, "args": args, "name": pkgutil.resolve_name})
else:
    value = f(*args) if isinstance(args, list) else f(**args)
with open(destination, "w") as file:
    json.dump(value, file)
