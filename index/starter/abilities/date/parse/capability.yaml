name: date/parse
version: 1.0.0
description: Parse a written date or time into ISO 8601. One that is ambiguous or incomplete is refused.
tags: [timestamp, datetime, normalize, standardize, read, string, rfc 2822]
inputs:
  - name: text
    type: string
    required: true
    description: A date in digits or English, as 3 March 2024 5pm or 25/12/2024.
  - name: order
    type: string
    description: The order of day, month and year, for a date such as 01/02/2024.
    schema: {enum: [DMY, MDY, YMD]}
  - name: century
    type: integer
    description: What to add to a two-digit year, as 2000.
    schema: {minimum: 100, multipleOf: 100}
outputs:
  - name: date
    type: string
    required: true
    description: The date in ISO 8601, with a time and an offset if it has them.
    schema: {pattern: "^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].+)?$"}
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "01/02/2024 5:30 pm", order: DMY}
    output: {date: "2024-02-01T17:30:00"}
run: {module: dates, function: parse, requires: ["python-dateutil==2.9.0.post0", "tzdata==2026.6", "cronsim==2.7"]}
