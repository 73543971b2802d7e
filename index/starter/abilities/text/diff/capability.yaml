name: text/diff
version: 1.0.0
description: Compare two texts line by line, and give a unified diff.
tags: [differences, changes, changed, patch, versions, revisions, delta]
inputs:
  - name: text
    type: string
    required: true
    description: The old text.
  - name: other
    type: string
    required: true
    description: The new text.
  - name: context
    type: integer
    description: Unchanged lines to show around each change.
    default: 3
    schema: {minimum: 0}
  - name: name
    type: string
    description: The file name for the header.
    default: text
    schema: {pattern: "^[^\\r\\n]+$"}
outputs:
  - name: text
    type: string
    required: true
    description: The diff, empty if the texts are the same.
  - name: changed
    type: boolean
    required: true
    description: Whether they differ.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "a\nb\n", other: "a\nc\n"}
    output: {text: "--- a/text\n+++ b/text\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n", changed: true}
run: {module: differences, function: unified}
