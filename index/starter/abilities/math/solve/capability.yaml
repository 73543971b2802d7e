name: math/solve
version: 1.0.0
description: Solve an equation, or a system of equations, for its unknowns.
tags: [algebra, roots, quadratic, linear, simultaneous, find x, zeros, sympy]
inputs:
  - name: text
    type: string
    required: true
    description: Equations, as x^2 = 4, separated by semicolons or lines.
  - name: unknowns
    type: array
    description: The names to solve for. By default all.
    schema: {items: {type: string}}
outputs:
  - name: data
    type: array
    required: true
    description: The solutions that were found, each giving the unknowns as expressions. A periodic equation has more, and roots with no closed form are decimals.
    schema: {items: {type: object, additionalProperties: {type: string}}}
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "x + y = 5; 2x - y = 1"}
    output: {data: [{x: "2", "y": "3"}]}
run: {module: algebra, function: solve, requires: ["sympy==1.14.0"]}
