name: json/to-toml
version: 1.0.0
description: Write JSON data as TOML.
tags: [dump, serialize, convert, config, emit]
inputs:
  - name: data
    type: object
    required: true
    description: The object to write. TOML has no null.
outputs:
  - name: text
    type: string
    required: true
    description: A TOML document.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {data: {name: app, server: {port: 8080}}}
    output: {text: "name = \"app\"\n\n[server]\nport = 8080\n"}
run: {module: toml_data, function: from_json, requires: ["tomlkit==0.15.3", "tomli==2.5.0"]}
