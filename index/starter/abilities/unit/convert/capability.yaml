name: unit/convert
version: 1.0.0
description: Convert a measurement from one unit to another, such as length, weight, volume, temperature or speed.
tags: [metric, imperial, quantity, miles, kilometres, feet, inches, pounds, kilograms, celsius, fahrenheit, litres, gallons, bytes]
inputs:
  - name: value
    type: any
    required: true
    description: The amount, as a number or a numeral.
    schema: {anyOf: [{type: number}, {type: string, pattern: "^[-+]?[0-9]+(\\.[0-9]+)?([eE][-+]?[0-9]{1,2})?$"}]}
  - name: unit
    type: string
    required: true
    description: Its unit, as mile, km/h, degF or GiB. Gallons, pints and tons are US ones unless named as imperial_gallon or tonne.
    schema: {minLength: 1}
  - name: to
    type: string
    required: true
    description: The unit to convert to.
    schema: {minLength: 1}
outputs:
  - name: value
    type: number
    required: true
    description: The amount in the new unit.
  - name: unit
    type: string
    required: true
    description: The new unit.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {value: 10, unit: miles, to: km}
    output: {value: 16.09344, unit: km}
run: {module: measures, function: convert, requires: ["pint==0.24.4"]}
