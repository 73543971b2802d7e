name: json/patch
version: 1.0.0
description: Apply JSON Patch operations to JSON data.
tags: [rfc 6902, edit, update, modify, add, remove, replace]
inputs:
  - name: data
    type: any
    required: true
    description: The value to change.
  - name: patch
    type: array
    required: true
    description: JSON Patch operations (RFC 6902).
    schema: {items: {type: object, properties: {op: {enum: [add, remove, replace, move, copy, test]}, path: {type: string}}, required: [op, path]}}
outputs:
  - name: data
    type: any
    required: true
    description: The changed value.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {data: {a: [1]}, patch: [{op: add, path: "/a/-", value: 2}]}
    output: {data: {a: [1, 2]}}
run: {module: json_data, function: patch, requires: ["jmespath==1.1.0", "jsonpatch==1.46", "json-repair==0.64.11"]}
