name: sql/tables
version: 1.0.0
description: List the tables that SQL statements read or write.
tags: [query, referenced, used, dependencies, lineage, names, extract]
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
  - name: data
    type: array
    required: true
    description: The names, sorted, without those of common table expressions.
    schema: {items: {type: string}}
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "WITH r AS (SELECT * FROM shop.orders) SELECT * FROM r JOIN users u ON u.id = r.uid"}
    output: {data: [shop.orders, users]}
run: {module: sql_text, function: tables, requires: ["sqlglot==30.41.0"]}
