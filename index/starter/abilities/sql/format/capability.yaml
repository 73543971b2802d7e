name: sql/format
version: 1.0.0
description: Pretty-print SQL, with indentation and upper-case keywords.
tags: [beautify, tidy, indent, reformat, readable, query, statement]
inputs:
  - name: text
    type: string
    required: true
    description: One or more SQL statements.
  - name: dialect
    type: string
    description: The dialect that they are written in. By default, common SQL.
    schema: {enum: [athena, bigquery, clickhouse, databricks, duckdb, hive, mysql, oracle, postgres, presto, redshift, snowflake, spark, sqlite, teradata, trino, tsql]}
outputs:
  - name: text
    type: string
    required: true
    description: The formatted SQL. Synonyms get their standard spelling, as COALESCE for IFNULL.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "select a,b from t where a>1"}
    output: {text: "SELECT\n  a,\n  b\nFROM t\nWHERE\n  a > 1"}
run: {module: sql_text, function: format, requires: ["sqlglot==30.41.0"]}
