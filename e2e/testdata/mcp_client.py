"""Searches, is refused, has a person approve, runs, and fetches the receipt."""

import asyncio
import json
import os
import subprocess
import sys
from typing import Any

from mcp import Client, StdioServerParameters, types

CAP = sys.argv[1]
CALL = {"locator": "pypi:greeter", "symbol": "greet", "input": ["\u202eworld"]}
SERVER = StdioServerParameters(command=CAP, args=["mcp-serve"], env=dict(os.environ))


async def main() -> None:
    seen: dict[str, Any] = {}

    async def step(client: Client, name: str, tool: str, arguments: Any) -> Any:
        result = await client.call_tool(f"capability_{tool}", arguments)
        seen[name] = {"isError": result.is_error, **result.structured_content}
        return result.structured_content

    async def person(_: Any, question: Any) -> types.ElicitResult:
        seen["question"] = question.message
        return types.ElicitResult(action="accept", content={"approve": True})

    async with Client(SERVER) as client:
        seen["tools"] = [tool.name for tool in (await client.list_tools()).tools]
        await step(client, "found", "search", {"text": "slugify text"})
        refused = await step(client, "refused", "execute", CALL)
        approve = [CAP, "approve", refused["receipt"]["id"]]
        await asyncio.to_thread(subprocess.check_output, approve)
        ran = await step(client, "ran", "execute", CALL)
        await step(client, "fetched", "receipt", {"id": ran["receipt"]["id"]})
    async with Client(SERVER, elicitation_callback=person) as client:
        await step(client, "asked", "execute", CALL)
    print(json.dumps(seen))


asyncio.run(main())
