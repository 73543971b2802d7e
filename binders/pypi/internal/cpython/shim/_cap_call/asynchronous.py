"""Runs what an async function returned to its end."""

import asyncio

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


async def complete(value: "Any") -> object:
    if hasattr(type(value), "__await__"):
        value = await value
    if hasattr(type(value), "__anext__"):
        return [item async for item in value]
    return value


def finish(value: object) -> object:
    return asyncio.run(complete(value))
