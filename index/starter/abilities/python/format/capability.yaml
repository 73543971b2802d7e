name: python/format
version: 1.0.0
description: Reformat Python code in the style of Black.
tags: [formatter, pep 8, beautify, tidy, pretty print, indent, source, script]
inputs:
  - name: text
    type: string
    required: true
    description: Python source code.
  - name: line_length
    type: integer
    description: The longest line to aim for.
    default: 88
    schema: {minimum: 1}
outputs:
  - name: text
    type: string
    required: true
    description: The formatted code.
  - name: changed
    type: boolean
    required: true
    description: Whether anything changed.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "x = { 'a':1 }"}
    output: {text: "x = {\"a\": 1}\n", changed: true}
run: {module: python_source, function: format, requires: ["black==26.10.1"]}
