name: date/difference
version: 1.0.0
description: Calculate the time between two dates, in days, seconds and calendar units.
tags: [duration, elapsed, interval, age, how long, until, since, apart, span]
inputs:
  - name: date
    type: string
    required: true
    description: The start, in ISO 8601, as 2024-03-01 or 2024-03-01T09:30:00+01:00.
    schema: {pattern: "^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].+)?$"}
  - name: other
    type: string
    required: true
    description: The end, in ISO 8601, as 2024-03-01 or 2024-03-01T09:30:00+01:00.
    schema: {pattern: "^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].+)?$"}
outputs:
  - name: total_days
    type: number
    required: true
    description: Negative if the end is earlier.
  - name: total_seconds
    type: number
    required: true
    description: The same span in seconds.
  - name: calendar
    type: object
    required: true
    description: The same span in parts.
    schema: {properties: {years: {type: integer}, months: {type: integer}, days: {type: integer}, hours: {type: integer}, minutes: {type: integer}, seconds: {type: integer}}, required: [years, months, days, hours, minutes, seconds]}
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {date: "2024-01-01", other: "2024-03-02"}
    output: {total_days: 61.0, total_seconds: 5270400.0, calendar: {years: 0, months: 2, days: 1, hours: 0, minutes: 0, seconds: 0}}
run: {module: dates, function: difference, requires: ["python-dateutil==2.9.0.post0", "tzdata==2026.6", "cronsim==2.7"]}
