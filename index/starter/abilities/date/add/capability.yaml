name: date/add
version: 1.0.0
description: Add or subtract years, months, weeks, days or time from a date.
tags: [shift, offset, plus, minus, later, earlier, ago, after, before, deadline, duration, arithmetic]
inputs:
  - name: date
    type: string
    required: true
    description: The start, in ISO 8601, as 2024-03-01 or 2024-03-01T09:30:00+01:00.
    schema: {pattern: "^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].+)?$"}
  - name: years
    type: integer
    description: How many years to add; negative to subtract.
  - name: months
    type: integer
    description: How many months to add; negative to subtract. A day that the month lacks becomes its last.
  - name: weeks
    type: integer
    description: How many weeks to add; negative to subtract.
  - name: days
    type: integer
    description: How many days to add; negative to subtract.
  - name: hours
    type: integer
    description: How many hours to add; negative to subtract.
  - name: minutes
    type: integer
    description: How many minutes to add; negative to subtract.
  - name: seconds
    type: integer
    description: How many seconds to add; negative to subtract.
outputs:
  - name: date
    type: string
    required: true
    description: The date in ISO 8601, with a time and an offset if it has them.
    schema: {pattern: "^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].+)?$"}
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {date: "2024-01-31", months: 1}
    output: {date: "2024-02-29"}
run: {module: dates, function: add, requires: ["python-dateutil==2.9.0.post0", "tzdata==2026.6", "cronsim==2.7"]}
