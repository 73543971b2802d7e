name: toml/to-json
version: 1.0.0
description: Parse TOML into JSON data.
tags: [load, read, convert, config, deserialize, pyproject, cargo]
inputs:
  - name: text
    type: string
    required: true
    description: A TOML document.
outputs:
  - name: data
    type: object
    required: true
    description: The tables. Dates, and decimals that a float would round, become text.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "[server]\nport = 8080\nsince = 2024-03-01\n"}
    output: {data: {server: {port: 8080, since: "2024-03-01"}}}
run: {module: toml_data, function: to_json, requires: ["tomlkit==0.15.3", "tomli==2.5.0"]}
