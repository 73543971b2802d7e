name: csv/to-json
version: 1.0.0
description: Parse CSV into JSON records, one for each row. Every cell stays text.
tags: [tsv, comma separated, semicolon, tab, delimited, read, load, convert, import, objects]
inputs:
  - name: text
    type: string
    description: The CSV itself. Give this or file.
  - name: file
    type: string
    description: "A CSV file: its path in a mount, or a base64 data URI."
    schema: {minLength: 1}
  - name: encoding
    type: string
    description: The encoding of file, such as cp1252 or utf-16.
    default: utf-8
  - name: delimiter
    type: string
    description: By default the comma, semicolon, tab or bar that the text uses.
    schema: {minLength: 1, maxLength: 1}
  - name: skip_rows
    type: integer
    description: How many rows to pass over first, such as a title.
    schema: {minimum: 0}
  - name: columns
    type: array
    description: Names for the columns. With them, the first row is data and not a header.
    schema: {items: {type: string, minLength: 1}, uniqueItems: true}
outputs:
  - name: data
    type: array
    required: true
    description: "Records: one object for each row."
    schema: {items: {type: object, additionalProperties: {type: string}}}
  - name: columns
    type: array
    required: true
    description: The column names, in order.
    schema: {items: {type: string}}
effects: [filesystem.read]
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "\ufeffcode;price\r\n007;1,50\r\n\r\n"}
    output: {data: [{code: "007", price: "1,50"}], columns: [code, price]}
run: {module: csv_data, function: to_json}
