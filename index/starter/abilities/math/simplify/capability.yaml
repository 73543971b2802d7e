name: math/simplify
version: 1.0.0
description: Simplify or expand an algebraic expression.
tags: [algebra, reduce, cancel, symbolic, multiply out, like terms, formula, sympy]
inputs:
  - name: text
    type: string
    required: true
    description: An expression, as 2x^2 + sin(pi*x). The constants are pi, e, I and oo; log is natural, and angles are radians.
  - name: expand
    type: boolean
    description: Multiply out products and powers instead.
    default: false
outputs:
  - name: text
    type: string
    required: true
    description: The result, as an expression.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "(x^2 - 1)/(x - 1)"}
    output: {text: "x + 1"}
run: {module: algebra, function: simplify, requires: ["sympy==1.14.0"]}
