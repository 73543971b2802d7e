name: iban/validate
version: 1.0.0
description: Check the structure and check digits of an IBAN, an international bank account number.
tags: [verify, checksum, sepa, payment, valid]
inputs:
  - name: text
    type: string
    required: true
    description: One IBAN, with or without spaces.
outputs:
  - name: valid
    type: boolean
    required: true
    description: Whether the form is right.
  - name: normalized
    type: string
    required: false
    description: A valid IBAN, in capitals and without spaces.
  - name: reason
    type: string
    required: false
    description: What is wrong, if anything is.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: gb82 west 1234 5698 7654 32}
    output: {valid: true, normalized: GB82WEST12345698765432}
run: {module: identifiers, function: iban, requires: ["python-stdnum==2.2"]}
