name: json/to-xlsx
version: 1.0.0
description: Write JSON records as an Excel workbook. Text never becomes a formula or a number.
tags: [spreadsheet, worksheet, export, create, save, convert, rows]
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
  - name: sheet
    type: string
    description: The name of the sheet.
    default: Sheet1
    schema: {minLength: 1, maxLength: 31}
  - name: save_as
    type: string
    description: The path of a new file in a writable mount. Without it, the result is a data URI.
outputs:
  - name: file
    type: string
    required: true
    description: "The workbook: a base64 data URI, or the path that save_as gave."
  - name: row_count
    type: integer
    required: true
    description: How many rows it has below the header.
effects: [filesystem.write]
examples:
  - input: {data: [{code: "007", count: 12}]}
run: {module: workbooks, function: from_json, requires: ["openpyxl==3.1.5", "defusedxml==0.7.1"]}
