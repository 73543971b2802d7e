"""Keeps only the HTML that is safe to show."""

from typing import Any

import nh3


def sanitize(text: str, tags: "list[str] | None" = None) -> dict[str, Any]:
    for tag in tags or ():
        if tag not in nh3.ALLOWED_TAGS:
            raise ValueError(f"{tag!r} is not among the safe tags: {', '.join(sorted(nh3.ALLOWED_TAGS))}")
    return {"text": nh3.clean(text, tags=None if tags is None else set(tags))}
