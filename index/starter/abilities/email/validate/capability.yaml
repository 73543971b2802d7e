name: email/validate
version: 1.0.0
description: Check the syntax of an email address, and normalize it. Its mailbox is not looked up.
tags: [e-mail, verify, well-formed, valid]
inputs:
  - name: text
    type: string
    required: true
    description: One address.
outputs:
  - name: valid
    type: boolean
    required: true
    description: Whether the form is right.
  - name: normalized
    type: string
    required: false
    description: A valid address, with its domain in lower case.
  - name: reason
    type: string
    required: false
    description: What is wrong, if anything is.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "Ada@Example.COM"}
    output: {valid: true, normalized: "Ada@example.com"}
run: {module: identifiers, function: email, requires: ["email-validator==2.4.0"]}
