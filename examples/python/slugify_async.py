"""Submit a call to cap serve, wait for it, and fetch its receipt.

CAP_URL=http://127.0.0.1:7411 CAP_TOKEN=… python3 examples/python/slugify_async.py
"""

import json
import os
import sys
import urllib.error
import urllib.request
from typing import Any


def ask(path: str, body: object = None, prefer: str = "") -> Any:
    request = urllib.request.Request(
        f"{os.environ['CAP_URL']}/v1/{path}",
        data=None if body is None else json.dumps(body).encode(),
        headers={
            "Authorization": f"Bearer {os.environ['CAP_TOKEN']}",
            "Content-Type": "application/json",
            "Prefer": prefer,
        },
    )
    try:
        with urllib.request.urlopen(request) as response:
            return json.load(response)
    except urllib.error.HTTPError as refusal:
        sys.exit(json.load(refusal)["error"]["message"])


slugify = {"locator": "text/slugify", "input": {"text": "Hello, World"}}
call = ask("execute", slugify, prefer="respond-async")
while call["state"] == "pending":
    call = ask(f"calls/{call['id']}", prefer="wait=30")
if call["state"] != "completed":
    sys.exit(call["result"]["error"]["message"])
print(json.dumps(call["result"]["output"]))

receipt = ask("receipt", {"id": call["receiptId"]})
print(receipt["state"], "as", receipt["actor"])
