name: phone/parse
version: 1.0.0
description: Validate a phone number, and format it in E.164, international and national form.
tags: [telephone, mobile, cell, normalize, check, dialling code, libphonenumber]
inputs:
  - name: text
    type: string
    required: true
    description: One phone number, as written.
  - name: country
    type: string
    description: The ISO 3166 code of the country for numbers without a + prefix, as US.
    schema: {pattern: "^[A-Za-z]{2}$"}
outputs:
  - name: valid
    type: boolean
    required: true
    description: Whether it fits its country's numbering plan.
  - name: e164
    type: string
    required: true
    description: As +14155552671.
  - name: international
    type: string
    required: true
    description: As it is dialled from abroad.
  - name: national
    type: string
    required: true
    description: As it is dialled at home.
  - name: country
    type: any
    required: true
    description: Its ISO 3166 code, or null.
    schema: {anyOf: [{type: string}, {type: "null"}]}
  - name: type
    type: string
    required: true
    description: Such as mobile, fixed_line, toll_free or unknown.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "(020) 7946-0958", country: GB}
    output: {valid: true, e164: "+442079460958", international: "+44 20 7946 0958", national: "020 7946 0958", country: GB, type: fixed_line}
run: {module: phones, function: parse, requires: ["phonenumbers==9.0.46"]}
