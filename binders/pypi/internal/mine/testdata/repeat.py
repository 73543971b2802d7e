"""Mines one small site for each line of stdin, which maps file names to base64, and answers with a line."""

import base64
import json
import os
import sys
import warnings

from miner.main import answer

warnings.simplefilter("ignore")
site = sys.argv[1]
for line in sys.stdin:
    files = json.loads(line)
    for name, content in files.items():
        path = os.path.join(site, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(base64.b64decode(content))
    print(json.dumps(answer({"site": site, "files": list(files)})), flush=True)
