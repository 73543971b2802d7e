name: toml/set
version: 1.0.0
description: Set one value in a TOML document, keeping its comments and layout.
tags: [edit, update, change, modify, key, setting, config, pyproject, cargo]
inputs:
  - name: text
    type: string
    required: true
    description: A TOML document.
  - name: key
    type: string
    required: true
    description: A dotted key, as project.version. Missing tables are created.
    schema: {minLength: 1}
  - name: value
    type: any
    required: true
    description: The new value.
outputs:
  - name: text
    type: string
    required: true
    description: The edited document.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "[project]\nversion = \"1.0\" # keep\n", key: project.version, value: "1.1"}
    output: {text: "[project]\nversion = \"1.1\" # keep\n"}
run: {module: toml_data, function: set_value, requires: ["tomlkit==0.15.3", "tomli==2.5.0"]}
