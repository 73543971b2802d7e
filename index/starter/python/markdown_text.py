"""Reads CommonMark with tables and strikethrough, passing over front matter."""

import html
import re
from typing import Any

from markdown_it import MarkdownIt
from mdit_py_plugins.front_matter import front_matter_plugin


def parser(allow_html: bool) -> Any:
    return MarkdownIt("js-default", {"html": allow_html}).use(front_matter_plugin)


def tokens(text: str) -> Any:
    return parser(allow_html=True).parse(text.removeprefix("\ufeff"))


def words(token: Any) -> str:
    if token.children:
        return "".join(map(words, token.children))
    if token.type in ("softbreak", "hardbreak"):
        return "\n"
    if token.type in ("html_inline", "html_block"):
        return html.unescape(re.sub(r"(?s)<!--.*|<(?:script|style)\b.*|<[^<>]*>", "", token.content)).strip()
    return str(token.content)


def to_html(text: str, allow_html: bool = False) -> dict[str, Any]:
    return {"text": parser(allow_html).render(text.removeprefix("\ufeff"))}


def to_text(text: str) -> dict[str, Any]:
    parts = []
    gap = ""
    for token in tokens(text):
        if token.type in ("inline", "fence", "code_block") or (token.type == "html_block" and words(token)):
            parts += [gap, words(token).rstrip("\n")]
            gap = "\n"
        elif token.type in ("td_close", "th_close"):
            gap = "\t"
        elif token.type == "tr_close":
            gap = "\n"
        if token.level == 0 and token.nesting <= 0 and parts:
            gap = "\n\n"
    return {"text": "".join(parts)}


def headings(text: str) -> dict[str, Any]:
    found = tokens(text)
    return {
        "data": [
            {"level": int(token.tag[1]), "text": words(found[i + 1]), "line": token.map[0] + 1}
            for i, token in enumerate(found)
            if token.type == "heading_open"
        ]
    }


def code_blocks(text: str, language: str = "") -> dict[str, Any]:
    blocks = [
        {"language": next(iter(token.info.split()), ""), "text": token.content, "line": token.map[0] + 1}
        for token in tokens(text)
        if token.type in ("fence", "code_block")
    ]
    return {"data": [block for block in blocks if language.lower() in ("", block["language"].lower())]}
