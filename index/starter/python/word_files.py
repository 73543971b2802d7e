"""Converts Word documents."""

import zipfile
from typing import Any

import attachments
import mammoth
import nh3


def to_html(file: str, images: bool = False) -> dict[str, Any]:
    options: dict[str, Any] = {} if images else {"convert_image": lambda _: []}
    try:
        result = mammoth.convert_to_html(attachments.load(file), include_embedded_style_map=False, **options)
    except zipfile.BadZipFile:
        raise ValueError(
            "the file is not a .docx document, or has a password: save it again as .docx"
        ) from None
    # A document's links can be javascript: URLs.
    cleaner = nh3.Cleaner(
        url_schemes={"http", "https", "mailto", "tel", "data"},
        generic_attribute_prefixes={"id"},
        attribute_filter=lambda _, name, value: (
            None if name == "href" and "data:" in value.lower() else value
        ),
    )
    return {"text": cleaner.clean(result.value), "warnings": [message.message for message in result.messages]}
