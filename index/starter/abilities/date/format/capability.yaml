name: date/format
version: 1.0.0
description: Format a date for people to read, in a language or by a pattern.
tags: [locale, localize, display, human readable, weekday, month name, i18n, strftime]
inputs:
  - name: date
    type: string
    required: true
    description: The date, in ISO 8601, as 2024-03-01 or 2024-03-01T09:30:00+01:00.
    schema: {pattern: "^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].+)?$"}
  - name: locale
    type: string
    description: A language and region, as de-DE.
    default: en-US
    schema: {minLength: 2}
  - name: format
    type: string
    description: One of short, medium, long and full, or a CLDR pattern such as EEEE d MMMM y.
    default: long
    schema: {pattern: "^[^%]+$"}
outputs:
  - name: text
    type: string
    required: true
    description: The written date.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {date: "2024-03-01", locale: de-DE, format: full}
    output: {text: "Freitag, 1. März 2024"}
run: {module: localized, function: format_date, requires: ["babel==2.19.0", "python-dateutil==2.9.0.post0", "tzdata==2026.6"]}
