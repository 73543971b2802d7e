name: json/diff
version: 1.0.0
description: Compare two JSON values, and list their differences as a JSON Patch.
tags: [changes, delta, objects, documents, structural, changed]
inputs:
  - name: data
    type: any
    required: true
    description: The old value.
  - name: other
    type: any
    required: true
    description: The new value.
outputs:
  - name: patch
    type: array
    required: true
    description: JSON Patch operations (RFC 6902).
    schema: {items: {type: object, properties: {op: {enum: [add, remove, replace, move, copy, test]}, path: {type: string}}, required: [op, path]}}
  - name: changed
    type: boolean
    required: true
    description: Whether they differ.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {data: {a: 1, b: 2}, other: {a: 1, b: 3}}
    output: {patch: [{op: replace, path: "/b", value: 3}], changed: true}
run: {module: json_data, function: diff, requires: ["jmespath==1.1.0", "jsonpatch==1.46", "json-repair==0.64.11"]}
