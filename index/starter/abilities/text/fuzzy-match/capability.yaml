name: text/fuzzy-match
version: 1.0.0
description: Find the closest matches for a string in a list of choices, despite typos.
tags: [approximate, nearest, best match, did you mean, misspelled, candidates, lookup, suggest]
inputs:
  - name: text
    type: string
    required: true
    description: What to look for, in any case.
  - name: choices
    type: array
    required: true
    description: The candidates.
    schema: {items: {type: string}}
  - name: limit
    type: integer
    description: The most matches to give.
    default: 5
    schema: {minimum: 1}
  - name: min_score
    type: number
    description: The lowest score to keep.
    default: 0.6
    schema: {minimum: 0, maximum: 1}
outputs:
  - name: data
    type: array
    required: true
    description: The matches, best first, each with a score up to 1 and its index in choices.
    schema: {items: {type: object, properties: {text: {type: string}, score: {type: number}, index: {type: integer}}, required: [text, score, index]}}
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: appel, choices: [Kiwi, Apple]}
    output: {data: [{text: Apple, score: 0.8, index: 1}]}
run: {module: likeness, function: closest, requires: ["rapidfuzz==3.14.5"]}
