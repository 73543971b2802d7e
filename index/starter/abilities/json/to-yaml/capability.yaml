name: json/to-yaml
version: 1.0.0
description: Write JSON data as YAML.
tags: [yml, dump, serialize, convert, config, emit]
inputs:
  - name: data
    type: any
    required: true
    description: The value to write.
outputs:
  - name: text
    type: string
    required: true
    description: YAML that versions 1.1 and 1.2 read alike.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {data: {country: "no", ports: [80, 443]}}
    output: {text: "country: 'no'\nports:\n  - 80\n  - 443\n"}
run: {module: yaml_data, function: from_json, requires: ["ruamel.yaml==0.19.1"]}
