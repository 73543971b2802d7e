name: yaml/lint
version: 1.0.0
description: Check YAML for syntax errors, duplicate keys and problems of style.
tags: [yml, yamllint, linter, validate, indentation, mistakes, config]
inputs:
  - name: text
    type: string
    required: true
    description: The YAML to check.
  - name: strict
    type: boolean
    description: Apply all of yamllint's default rules, such as line length.
    default: false
outputs:
  - name: valid
    type: boolean
    required: true
    description: Whether nothing was found.
  - name: problems
    type: array
    required: true
    description: The findings. Lines and columns count from 1.
    schema: {items: {type: object, properties: {line: {type: integer}, column: {type: integer}, rule: {type: string}, message: {type: string}}, required: [line, column, rule, message]}}
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "a: 1\na: 2\n"}
    output: {valid: false, problems: [{line: 2, column: 1, rule: key-duplicates, message: "duplication of key \"a\" in mapping"}]}
run: {module: yaml_lint, function: lint, requires: ["yamllint==1.38.0"]}
