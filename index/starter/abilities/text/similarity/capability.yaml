name: text/similarity
version: 1.0.0
description: Score how similar two strings are, by their edit distance.
tags: [levenshtein, alike, close, compare, ratio, likeness]
inputs:
  - name: text
    type: string
    required: true
    description: One string.
  - name: other
    type: string
    required: true
    description: The other.
  - name: ignore_case
    type: boolean
    description: Treat upper and lower case alike.
    default: false
outputs:
  - name: score
    type: number
    required: true
    description: From 0, nothing alike, to 1, the same.
    schema: {minimum: 0, maximum: 1}
  - name: distance
    type: integer
    required: true
    description: How many characters must be inserted, deleted or replaced.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: book, other: back}
    output: {score: 0.5, distance: 2}
run: {module: likeness, function: similarity, requires: ["rapidfuzz==3.14.5"]}
