name: xlsx/to-json
version: 1.0.0
description: Read the rows of an Excel sheet as JSON records.
tags: [spreadsheet, workbook, worksheet, cells, parse, load, import, convert]
inputs:
  - name: file
    type: string
    required: true
    description: "An .xlsx workbook: its path in a mount, or a base64 data URI."
    schema: {minLength: 1}
  - name: sheet
    type: string
    description: The name of the sheet. It is needed if several visible ones hold data.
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
    description: One object for each row. Text stays text, dates are ISO 8601, and a formula gives its saved result.
    schema: {items: {type: object}}
  - name: columns
    type: array
    required: true
    description: The column names, in order.
    schema: {items: {type: string}}
  - name: sheet
    type: string
    required: true
    description: The sheet that was read.
effects: [filesystem.read]
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {file: "data:;base64,UEsDBBQAAAAIAAAAIQCU7PTVoAAAANQAAAATAAAAW0NvbnRlbnRfVHlwZXNdLnhtbF2PwQ6CMBBEf4X0augSDx4McPGuHvyBtV2ggXabdkX8ewFvniaTybzJ1I9PpFwsfgq5UYNIPANkM5DHrDlSWJOOk0dZbeohohmxJzhW1QkMB6EgpWwM1da3mVJyloo7Jrmip0bBMsGb0/hkHvXKUsXlV9p2G4UxTs6gOA4wB/u3WHLXOUOWzcuvFZ1jIrR5IBI/6V21RxcOGxjaGvYz7RdQSwMEFAAAAAgAAAAhAPYT6W6PAAAA4AAAAA8AAAB4bC93b3JrYm9vay54bWyNjzEOwjAMRa8S+QAYGBiqthMLMycIqUui1nEUG8HxqVq6M9n/f/l9uX1LnR4ik/vwnLWDaFYaRA2R2OtBCuUlGaWyt0XWJ2qp5AeNRMYzno/HC7JPGTZCU/9hyDimQFcJL6ZsG6TS7C1J1piKQt+uDfqbLnumDu4mYQK3WrehgxO42qRl8YB9i/sJ7l/1X1BLAwQUAAAACAAAACEAE2vDMYMAAADeAAAAGgAAAHhsL19yZWxzL3dvcmtib29rLnhtbC5yZWxzjc89CgIxEIbhq4QcYGexsJAklY2teIEhTjZhNz9kRtTbm3IFC8uPFx74zJU2lFQLx9RYvfJW2Ooo0k4A7CNl5Kk2KqOE2jPKmH2Bhn7FheAwz0foe0M7szfV5W41anV7N/oHriEkT+fqH5mK/PDhWfvKkUgGin0hsZqnoWhwBr7uuA9QSwMEFAAAAAgAAAAhAO+Acy+SAAAAEQEAAAgAAAB4bC9zLnhtbH2QMQ7CMAxFr1LlADh0AAm5nrgBJ4hSQyKapErcluMTOqDC0PHbz0/WxyXlZ3HM0rzCEEunnMh4ASjWcTDlkEaOdXNPORipMT+gjJlNvx6FAVqtTxCMj4pwnV2NGMKcFkLbSKd8HHzkm+QK+EIoZFPPCEIInwx2B5yi/JKwivfsWp//5IQzHVuEeauAzbPwbYHeUEsBAhQDFAAAAAgAAAAhAJTs9NWgAAAA1AAAABMAAAAAAAAAAAAAAIABAAAAAFtDb250ZW50X1R5cGVzXS54bWxQSwECFAMUAAAACAAAACEA9hPpbo8AAADgAAAADwAAAAAAAAAAAAAAgAHRAAAAeGwvd29ya2Jvb2sueG1sUEsBAhQDFAAAAAgAAAAhABNrwzGDAAAA3gAAABoAAAAAAAAAAAAAAIABjQEAAHhsL19yZWxzL3dvcmtib29rLnhtbC5yZWxzUEsBAhQDFAAAAAgAAAAhAO+Acy+SAAAAEQEAAAgAAAAAAAAAAAAAAIABSAIAAHhsL3MueG1sUEsFBgAAAAAEAAQA/AAAAAADAAAAAA=="}
    output: {data: [{code: "007", count: 12}], columns: [code, count], sheet: Stock}
run: {module: workbooks, function: to_json, requires: ["openpyxl==3.1.5", "defusedxml==0.7.1"]}
