"""Draws QR codes."""

import io
from typing import Any

import attachments
import segno


def generate(
    text: str, format: str = "png", scale: int = 8, error_correction: str = "M", save_as: str = ""
) -> dict[str, Any]:
    code = segno.make_qr(text, error=error_correction, encoding="utf-8")
    content = io.BytesIO()
    code.save(content, kind=format, scale=scale, light="white")
    media_type = "image/svg+xml" if format == "svg" else "image/png"
    return {**attachments.deliver(content, media_type, save_as), "size": list(code.symbol_size(scale))}
