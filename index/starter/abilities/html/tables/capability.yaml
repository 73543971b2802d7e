name: html/tables
version: 1.0.0
description: Extract the tables in HTML as rows of cells.
tags: [web page, scrape, tabular, grid, columns, td]
inputs:
  - name: text
    type: string
    required: true
    description: An HTML page or fragment.
outputs:
  - name: data
    type: array
    required: true
    description: For each table, its rows of text, the header included. A merged cell is repeated.
    schema: {items: {type: array, items: {type: array, items: {type: string}}}}
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "<table><tr><th>Item<th>Cost<tr><td colspan=2>none</table>"}
    output: {data: [[[Item, Cost], [none, none]]]}
run: {module: html_pages, function: tables, requires: ["beautifulsoup4==4.15.0", "lxml==6.2.1", "markdownify==1.2.4"]}
