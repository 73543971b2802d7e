name: python/lint
version: 1.0.0
description: Find mistakes in Python code, such as syntax errors, undefined names and unused imports, without running it.
tags: [linter, pyflakes, flake8, static analysis, check, bugs, warnings, script]
inputs:
  - name: text
    type: string
    required: true
    description: Python source code.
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
  - input: {text: "import os\nprint(x)\n"}
    output: {valid: false, problems: [{line: 1, column: 1, rule: UnusedImport, message: "'os' imported but unused"}, {line: 2, column: 7, rule: UndefinedName, message: "undefined name 'x'"}]}
run: {module: python_source, function: lint, requires: ["pyflakes==4.0.3"]}
