name: date/holidays
version: 1.0.0
description: List the public holidays of a country in a year.
tags: [bank holiday, national, days off, calendar, observed, non-working]
inputs:
  - name: country
    type: string
    required: true
    description: An ISO 3166 code, as US.
    schema: {pattern: "^[A-Za-z]{2}$"}
  - name: year
    type: integer
    required: true
    description: The year, as 2025.
  - name: subdivision
    type: string
    description: A state or province, as CA or BY.
outputs:
  - name: data
    type: array
    required: true
    description: The holidays, in order.
    schema: {items: {type: object, properties: {date: {type: string}, name: {type: string}}, required: [date, name]}}
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {country: DE, year: 2024}
    output: {data: [{date: "2024-01-01", name: "New Year's Day"}, {date: "2024-03-29", name: Good Friday}, {date: "2024-04-01", name: Easter Monday}, {date: "2024-05-01", name: Labor Day}, {date: "2024-05-09", name: Ascension Day}, {date: "2024-05-20", name: Pentecost Monday}, {date: "2024-10-03", name: German Unity Day}, {date: "2024-12-25", name: Christmas Day}, {date: "2024-12-26", name: Second Day of Christmas}]}
run: {module: public_holidays, function: of_year, requires: ["holidays==0.107"]}
