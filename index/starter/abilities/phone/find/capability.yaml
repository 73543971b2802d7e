name: phone/find
version: 1.0.0
description: Find all the phone numbers in a text.
tags: [telephone, mobile, extract, scan, detect, contact]
inputs:
  - name: text
    type: string
    required: true
    description: Any text.
  - name: country
    type: string
    description: The ISO 3166 code of the country for numbers without a + prefix, as US.
    schema: {pattern: "^[A-Za-z]{2}$"}
outputs:
  - name: data
    type: array
    required: true
    description: The valid numbers, in order, each as written and in standard forms.
    schema: {items: {type: object, properties: {text: {type: string}, e164: {type: string}, international: {type: string}, national: {type: string}, country: {type: [string, "null"]}, type: {type: string}}, required: [text, e164, international, national, country, type]}}
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "Order 12345: call +44 20 7946 0958 today."}
    output: {data: [{text: "+44 20 7946 0958", e164: "+442079460958", international: "+44 20 7946 0958", national: "020 7946 0958", country: GB, type: fixed_line}]}
run: {module: phones, function: find, requires: ["phonenumbers==9.0.46"]}
