name: math/integrate
version: 1.0.0
description: Find the indefinite or definite integral of an expression.
tags: [calculus, symbolic, antiderivative, area under curve, function, sympy]
inputs:
  - name: text
    type: string
    required: true
    description: An expression, as 2x^2 + sin(pi*x). The constants are pi, e, I and oo; log is natural, and angles are radians.
  - name: variable
    type: string
    description: The variable, if the expression has several.
    schema: {pattern: "^[A-Za-z][A-Za-z0-9_]*$"}
  - name: bounds
    type: array
    description: The lower and upper limit of a definite integral, as numbers or expressions.
    schema: {items: {anyOf: [{type: number}, {type: string}]}, minItems: 2, maxItems: 2}
outputs:
  - name: text
    type: string
    required: true
    description: The result, as an expression.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "x^2", bounds: [0, 3]}
    output: {text: "9"}
run: {module: algebra, function: integrate, requires: ["sympy==1.14.0"]}
