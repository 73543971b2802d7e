name: sql/transpile
version: 1.0.0
description: Translate SQL from one database dialect to another.
tags: [convert, port, migrate, rewrite, query, postgres, postgresql, mysql, sqlite, bigquery, snowflake, sql server, oracle]
inputs:
  - name: text
    type: string
    required: true
    description: One or more SQL statements.
  - name: dialect
    type: string
    description: The dialect that they are written in. By default, common SQL.
    schema: {enum: [athena, bigquery, clickhouse, databricks, duckdb, hive, mysql, oracle, postgres, presto, redshift, snowflake, spark, sqlite, teradata, trino, tsql]}
  - name: to
    type: string
    required: true
    description: The dialect to write. SQL Server is tsql.
    schema: {enum: [athena, bigquery, clickhouse, databricks, duckdb, hive, mysql, oracle, postgres, presto, redshift, snowflake, spark, sqlite, teradata, trino, tsql]}
  - name: pretty
    type: boolean
    description: Indent the result.
    default: false
outputs:
  - name: text
    type: string
    required: true
    description: The translated SQL.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "SELECT TOP 5 [name] FROM users", dialect: tsql, to: postgres}
    output: {text: "SELECT \"name\" FROM users LIMIT 5"}
run: {module: sql_text, function: transpile, requires: ["sqlglot==30.41.0"]}
