"""Repairs and simplifies Unicode text."""

from typing import Any


def fix_encoding(text: str) -> dict[str, Any]:
    import ftfy

    fixed = "\n".join(map(ftfy.fix_encoding, text.split("\n")))
    return {"text": fixed, "changed": fixed != text}


def transliterate(text: str) -> dict[str, Any]:
    from anyascii import anyascii

    return {"text": anyascii(text)}
