name: yaml/to-json
version: 1.0.0
description: Parse YAML into JSON data.
tags: [yml, load, read, convert, config, deserialize, manifest]
inputs:
  - name: text
    type: string
    required: true
    description: YAML 1.2, in which yes and no are text. Custom tags are refused.
  - name: all_documents
    type: boolean
    description: Give an array of every document in the text.
    default: false
outputs:
  - name: data
    type: any
    required: true
    description: The value. Dates, numbers with a leading zero and decimals that a float would round stay text.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "country: no\nzip: 01234\nports: [80, 443]\nsince: 2024-03-01\n"}
    output: {data: {country: "no", zip: "01234", ports: [80, 443], since: "2024-03-01"}}
run: {module: yaml_data, function: to_json, requires: ["ruamel.yaml==0.19.1"]}
