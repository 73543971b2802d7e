name: json/repair
version: 1.0.0
description: Parse JSON text, repairing it if it is malformed, as with trailing commas, single quotes or missing brackets.
tags: [fix, broken, invalid, truncated, lenient, llm output, recover]
inputs:
  - name: text
    type: string
    required: true
    description: JSON, or something close to it.
outputs:
  - name: data
    type: any
    required: true
    description: The value.
  - name: changed
    type: boolean
    required: true
    description: Whether a repair, which is a best guess, was needed.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "{name: 'Ada', tags: [1, 2,"}
    output: {data: {name: Ada, tags: [1, 2]}, changed: true}
run: {module: json_data, function: repair, requires: ["jmespath==1.1.0", "jsonpatch==1.46", "json-repair==0.64.11"]}
