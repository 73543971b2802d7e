name: math/differentiate
version: 1.0.0
description: Find the derivative of an expression.
tags: [calculus, symbolic, slope, rate of change, partial, function, sympy]
inputs:
  - name: text
    type: string
    required: true
    description: An expression, as 2x^2 + sin(pi*x). The constants are pi, e, I and oo; log is natural, and angles are radians.
  - name: variable
    type: string
    description: The variable, if the expression has several.
    schema: {pattern: "^[A-Za-z][A-Za-z0-9_]*$"}
  - name: order
    type: integer
    description: How many times to differentiate.
    default: 1
    schema: {minimum: 1, maximum: 100}
outputs:
  - name: text
    type: string
    required: true
    description: The result, as an expression.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "x^3 + sin(x)"}
    output: {text: "3*x**2 + cos(x)"}
run: {module: algebra, function: differentiate, requires: ["sympy==1.14.0"]}
