name: json/to-csv
version: 1.0.0
description: Write JSON records as CSV, with a header row.
tags: [tsv, comma separated, delimited, export, convert, serialize, objects, rows]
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
  - name: delimiter
    type: string
    description: What separates cells.
    default: ","
    schema: {minLength: 1, maxLength: 1}
  - name: escape_formulas
    type: boolean
    description: Put an apostrophe before text that a spreadsheet would run as a formula.
    default: true
outputs:
  - name: text
    type: string
    required: true
    description: CSV with CRLF line ends. A nested value is written as JSON.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {data: [{name: "Lee, A", note: "=1+1"}, {name: Bo}]}
    output: {text: "name,note\r\n\"Lee, A\",'=1+1\r\nBo,\r\n"}
run: {module: csv_data, function: from_json}
