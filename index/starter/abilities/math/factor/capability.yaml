name: math/factor
version: 1.0.0
description: Factor a polynomial, or an integer into primes.
tags: [factorize, factorise, prime factorization, algebra, decompose, sympy]
inputs:
  - name: text
    type: string
    required: true
    description: An expression, as 2x^2 + sin(pi*x). The constants are pi, e, I and oo; log is natural, and angles are radians.
outputs:
  - name: text
    type: string
    required: true
    description: The result, as an expression.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "x^2 - 5x + 6"}
    output: {text: "(x - 3)*(x - 2)"}
run: {module: algebra, function: factor, requires: ["sympy==1.14.0"]}
