"""Reads, joins and splits PDF files."""

import io
from typing import Any

import attachments
import pypdf


def load(file: str, password: str = "") -> Any:
    content = attachments.load(file)
    if b"%PDF-" not in content.read(1024):
        raise ValueError("the file is not a PDF")
    reader = pypdf.PdfReader(content)
    if reader.is_encrypted and not reader.decrypt(password):
        raise ValueError("the PDF is encrypted, and the password is missing or wrong")
    return reader


def chosen(reader: Any, pages: str) -> list[Any]:
    count = len(reader.pages)
    found = []
    for part in pages.replace(" ", "").split(",") if pages else ["1-"]:
        start, dash, end = part.partition("-")
        first, last = int(start), int(end or (count if dash else start))
        if not 1 <= first <= last <= count:
            raise ValueError(f"there are no pages {part}: the PDF has 1-{count}")
        found += reader.pages[first - 1 : last]
    return found


def deliver(writer: Any, save_as: str) -> dict[str, Any]:
    content = io.BytesIO()
    writer.write(content)
    return {**attachments.deliver(content, "application/pdf", save_as), "page_count": len(writer.pages)}


def to_text(file: str, pages: str = "", password: str = "") -> dict[str, Any]:
    texts = [page.extract_text() for page in chosen(load(file, password), pages)]
    if not "".join(texts).strip():
        raise ValueError("the pages hold no text; a scanned document needs OCR")
    return {"text": "\n\f".join(texts)}


def info(file: str, password: str = "") -> dict[str, Any]:
    reader = load(file, password)
    fields = reader.metadata or {}
    return {
        "page_count": len(reader.pages),
        "encrypted": reader.is_encrypted,
        "metadata": {name.lstrip("/"): str(fields[name]) for name in fields},
    }


def merge(files: list[str], save_as: str = "") -> dict[str, Any]:
    writer = pypdf.PdfWriter()
    for i, file in enumerate(files):
        try:
            writer.append(load(file))
        except ValueError as error:
            raise ValueError(f"files[{i}]: {error}") from None
    return deliver(writer, save_as)


def select_pages(file: str, pages: str, password: str = "", save_as: str = "") -> dict[str, Any]:
    reader = load(file, password)
    writer = pypdf.PdfWriter()
    writer.append(reader, pages=chosen(reader, pages), import_outline=False)
    return deliver(writer, save_as)
