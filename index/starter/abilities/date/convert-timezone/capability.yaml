name: date/convert-timezone
version: 1.0.0
description: Convert a time from one time zone to another.
tags: [timezone, tz, utc, gmt, local time, offset, daylight saving, dst, clock, timestamp]
inputs:
  - name: date
    type: string
    required: true
    description: The time, in ISO 8601, as 2024-03-01 or 2024-03-01T09:30:00+01:00.
    schema: {pattern: "^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].+)?$"}
  - name: to
    type: string
    required: true
    description: The zone to convert to, by its IANA name, as Europe/Paris.
    schema: {minLength: 1}
  - name: timezone
    type: string
    description: The zone of a date that has no offset, by its IANA name, as Europe/Paris.
    schema: {minLength: 1}
outputs:
  - name: date
    type: string
    required: true
    description: The date in ISO 8601, with a time and an offset if it has them.
    schema: {pattern: "^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].+)?$"}
  - name: abbreviation
    type: string
    required: true
    description: The zone's short name at that time, as CEST.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {date: "2024-07-01T09:00", timezone: America/New_York, to: Asia/Tokyo}
    output: {date: "2024-07-01T22:00:00+09:00", abbreviation: JST}
run: {module: dates, function: convert_timezone, requires: ["python-dateutil==2.9.0.post0", "tzdata==2026.6", "cronsim==2.7"]}
