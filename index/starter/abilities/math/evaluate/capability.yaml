name: math/evaluate
version: 1.0.0
description: Calculate the value of an arithmetic expression, exactly and as a decimal.
tags: [calculator, compute, formula, fractions, square root, precision, numeric]
inputs:
  - name: text
    type: string
    required: true
    description: An expression, as 2x^2 + sin(pi*x). The constants are pi, e, I and oo; log is natural, and angles are radians.
  - name: variables
    type: object
    description: Values for the names in it.
    schema: {additionalProperties: {anyOf: [{type: number}, {type: string}]}}
  - name: digits
    type: integer
    description: Significant digits of the decimal. An integer keeps all of its own.
    default: 15
    schema: {minimum: 1, maximum: 1000}
outputs:
  - name: text
    type: string
    required: true
    description: The exact value, as 3/10 or sqrt(2).
  - name: value
    type: string
    required: true
    description: The value as a decimal numeral.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "0.1 + 0.2 * sqrt(x)", variables: {x: 4}}
    output: {text: "1/2", value: "0.5"}
run: {module: algebra, function: evaluate, requires: ["sympy==1.14.0"]}
