"""Extracts from HTML as it is found on the web. Nothing is fetched."""

import re
from typing import Any
from urllib.parse import urljoin

from bs4 import BeautifulSoup, NavigableString, Tag

BLOCKS = re.compile(
    "address|article|aside|blockquote|br|caption|d[dlt]|details|div|fig.*|footer|form|h[1-6r]|header|"
    "li|main|nav|[ou]l|option|p|pre|section|summary|table|tr"
)
MAX_CELLS = 5_000_000


def parse(text: str) -> Any:
    return BeautifulSoup(text.removeprefix("\ufeff"), "lxml", multi_valued_attributes=None)


def visible(text: str) -> Any:
    page = parse(text)
    for element in page.select("head, script, style, template, [hidden]"):
        element.extract()
    return page


def words(element: Any) -> str:
    """Gives one line for each block, with white space as a browser shows it."""
    lines: list[list[str]] = [[]]
    kept = set()  # the lines that are preformatted
    pending = list(reversed(element.contents))
    while pending:
        node = pending.pop()
        if node is None:
            lines.append([])
        elif type(node) is NavigableString:
            lines[-1].append(node)
        elif isinstance(node, Tag) and node.name == "pre":
            kept.add(len(lines))
            lines += [[node.get_text().strip("\n")], []]
        elif isinstance(node, Tag):
            edge = [None] if BLOCKS.fullmatch(node.name) else []
            if node.name in ("td", "th"):
                lines[-1].append(" ")
            pending += [*edge, *reversed(node.contents), *edge]
    shown = (line[0] if i in kept else " ".join("".join(line).split()) for i, line in enumerate(lines))
    return "\n".join(filter(None, shown))


def to_text(text: str) -> dict[str, Any]:
    return {"text": words(visible(text))}


def to_markdown(text: str) -> dict[str, Any]:
    from markdownify import MarkdownConverter

    converter = MarkdownConverter(heading_style="ATX", bullets="-", table_infer_header=True)
    return {"text": converter.convert_soup(visible(text)).strip()}


def links(text: str, base_url: str = "") -> dict[str, Any]:
    page = parse(text)
    if base := page.select_one("base[href]"):
        base_url = urljoin(base_url, base["href"])
    return {
        "data": [
            {"text": words(link), "url": absolute(base_url, link["href"].strip())}
            for link in page.select("a[href]")
        ]
    }


def absolute(base: str, link: str) -> str:
    try:
        return urljoin(base, link)
    except ValueError:
        return link  # one malformed link must not hide the rest


def select(text: str, selector: str) -> dict[str, Any]:
    return {
        "data": [
            {"text": words(match) or match.get_text(), "html": str(match), "attributes": match.attrs}
            for match in parse(text).select(selector)
        ]
    }


def tables(text: str) -> dict[str, Any]:
    return {"data": [grid(table) for table in visible(text).select("table")]}


def span(cell: Any, attribute: str) -> int:
    digits = re.match(r"\s*(\d{1,9})", cell.get(attribute, ""))
    return max(1, min(int(digits[1]), 1000)) if digits else 1


def grid(table: Any) -> list[list[str]]:
    rows = [row for row in table.find_all("tr") if row.find_parent("table") is table]
    placed: list[dict[int, str]] = [{} for _ in rows]
    count = 0
    for y, row in enumerate(rows):
        x = 0
        for cell in row.find_all(["td", "th"], recursive=False):
            while x in placed[y]:
                x += 1
            covered = dict.fromkeys(range(x, x + span(cell, "colspan")), words(cell))
            for below in placed[y : y + span(cell, "rowspan")]:
                below.update(covered)
                count += len(covered)
            if count > MAX_CELLS:
                raise ValueError(f"a table spans more than {MAX_CELLS} cells")
    return [[row.get(x, "") for x in range(max(row) + 1)] for row in placed if row]
