name: json/validate
version: 1.0.0
description: Check JSON data against a JSON Schema, and list every violation.
tags: [jsonschema, conform, verify, valid, payload, structure, shape]
inputs:
  - name: data
    type: any
    required: true
    description: The value to check.
  - name: schema
    type: object
    required: true
    description: A JSON Schema, of draft 2020-12 unless it names another. Formats are not checked, and references are not fetched.
outputs:
  - name: valid
    type: boolean
    required: true
    description: Whether the data conforms.
  - name: problems
    type: array
    required: true
    description: The violations, each with its JSONPath.
    schema: {items: {type: object, properties: {path: {type: string}, message: {type: string}}, required: [path, message]}}
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {data: {age: "9"}, schema: {properties: {age: {type: integer}}}}
    output: {valid: false, problems: [{path: "$.age", message: "'9' is not of type 'integer'"}]}
run: {module: json_schemas, function: validate, requires: ["jsonschema==4.26.0"]}
