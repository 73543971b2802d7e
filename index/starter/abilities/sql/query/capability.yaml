name: sql/query
version: 1.0.0
description: Run a SQL SELECT over JSON records, to filter, sort, join, group or total them.
tags: [sqlite, rows, aggregate, sum, count, group by, where, execute, in memory]
inputs:
  - name: data
    type: any
    required: true
    description: Records, which become the table named data, or an object of tables by name. A column of plain numerals is numeric.
    schema: {anyOf: [{type: array, items: {type: object}}, {type: object, additionalProperties: {type: array, items: {type: object}}}]}
  - name: query
    type: string
    required: true
    description: One SELECT, in SQLite's dialect.
    schema: {minLength: 1}
outputs:
  - name: data
    type: array
    required: true
    description: "Records: one object for each row."
    schema: {items: {type: object}}
  - name: columns
    type: array
    required: true
    description: The column names, in order.
    schema: {items: {type: string}}
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {data: [{item: tea, "n": "9"}, {item: tea, "n": "10"}, {item: jam, "n": "2"}], query: "SELECT item, sum(n) AS total FROM data WHERE n > 5 GROUP BY item"}
    output: {data: [{item: tea, total: 19}], columns: [item, total]}
run: {module: sql_records, function: query}
