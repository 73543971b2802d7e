name: cron/next
version: 1.0.0
description: List the next times at which a cron expression fires, and explain it in words.
tags: [crontab, schedule, upcoming, occurrences, run times, job, recurring]
inputs:
  - name: expression
    type: string
    required: true
    description: Five cron fields, as 0 9 * * 1-5, or a name such as @daily.
  - name: date
    type: string
    description: The time to start after, by default now, in ISO 8601, as 2024-03-01 or 2024-03-01T09:30:00+01:00.
    schema: {pattern: "^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].+)?$"}
  - name: timezone
    type: string
    description: The schedule's zone, by its IANA name, as Europe/Paris.
    default: UTC
    schema: {minLength: 1}
  - name: count
    type: integer
    description: How many times to list.
    default: 5
    schema: {minimum: 1, maximum: 1000}
outputs:
  - name: data
    type: array
    required: true
    description: The times, in ISO 8601.
    schema: {items: {type: string}}
  - name: text
    type: string
    required: true
    description: The schedule in English.
behavior: {idempotent: true}
examples:
  - input: {expression: "0 9 * * 1-5", date: "2024-03-01T12:00", count: 2}
    output: {data: ["2024-03-04T09:00:00+00:00", "2024-03-05T09:00:00+00:00"], text: "At 09:00 on Monday through Friday"}
run: {module: dates, function: cron_next, requires: ["python-dateutil==2.9.0.post0", "tzdata==2026.6", "cronsim==2.7"]}
