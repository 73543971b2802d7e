name: number/format
version: 1.0.0
description: Format a number, a percentage or an amount of money as a locale writes it.
tags: [currency symbol, price, thousands separator, decimal places, localize, display, i18n]
inputs:
  - name: value
    type: any
    required: true
    description: The number, or a numeral if it has many digits.
    schema: {anyOf: [{type: number}, {type: string, pattern: "^[-+]?[0-9]+(\\.[0-9]+)?([eE][-+]?[0-9]{1,2})?$"}]}
  - name: locale
    type: string
    description: A language and region, as de-DE.
    default: en-US
    schema: {minLength: 2}
  - name: currency
    type: string
    description: An ISO 4217 code, as EUR. No exchange takes place.
    schema: {pattern: "^[A-Z]{3}$"}
  - name: percent
    type: boolean
    description: Write 0.25 as 25%.
    default: false
  - name: decimals
    type: integer
    description: Round to this many places, halves away from zero. By default no digit is dropped.
    schema: {minimum: 0, maximum: 100}
outputs:
  - name: text
    type: string
    required: true
    description: The written number.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {value: 1234567.5, currency: USD}
    output: {text: "$1,234,567.50"}
run: {module: localized, function: format_number, requires: ["babel==2.19.0", "python-dateutil==2.9.0.post0", "tzdata==2026.6"]}
