name: json/to-table
version: 1.0.0
description: Lay out JSON records as an aligned Markdown or plain text table.
tags: [tabulate, ascii, pretty print, rows, columns, grid, display]
inputs:
  - name: data
    type: array
    required: true
    description: "Records: one object for each row."
    schema: {items: {type: object}}
  - name: columns
    type: array
    description: The columns to write, in order. By default all, in order of appearance.
    schema: {items: {type: string}}
  - name: format
    type: string
    description: The kind of table.
    default: markdown
    schema: {enum: [markdown, plain]}
outputs:
  - name: text
    type: string
    required: true
    description: The table.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {data: [{code: "007", item: Tea}]}
    output: {text: "| code   | item   |\n|--------|--------|\n| 007    | Tea    |"}
run: {module: text_tables, function: from_json, requires: ["tabulate==0.10.0"]}
