name: qr/generate
version: 1.0.0
description: Generate a QR code for a text or URL, as a PNG or SVG image.
tags: [qrcode, barcode, scannable, link, create, encode]
inputs:
  - name: text
    type: string
    required: true
    description: What the code holds.
    schema: {minLength: 1}
  - name: format
    type: string
    description: The image format.
    default: png
    schema: {enum: [png, svg]}
  - name: scale
    type: integer
    description: Pixels for each square.
    default: 8
    schema: {minimum: 1, maximum: 50}
  - name: error_correction
    type: string
    description: The least tolerance of damage, from L (7%) to H (30%).
    default: M
    schema: {enum: [L, M, Q, H]}
  - name: save_as
    type: string
    description: The path of a new file in a writable mount. Without it, the result is a data URI.
outputs:
  - name: file
    type: string
    required: true
    description: "The image: a base64 data URI, or the path that save_as gave."
  - name: size
    type: array
    required: true
    description: Its width and height in pixels.
    schema: {items: {type: integer}, minItems: 2, maxItems: 2}
effects: [filesystem.write]
behavior: {deterministic: true}
examples:
  - input: {text: HI, format: svg}
    output: {file: "data:image/svg+xml;base64,PD94bWwgdmVyc2lvbj0iMS4wIiBlbmNvZGluZz0idXRmLTgiPz4KPHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHdpZHRoPSIyMzIiIGhlaWdodD0iMjMyIiBjbGFzcz0ic2Vnbm8iPjxnIHRyYW5zZm9ybT0ic2NhbGUoOCkiPjxwYXRoIGZpbGw9IiNmZmYiIGQ9Ik0wIDBoMjl2MjloLTI5eiIvPjxwYXRoIGNsYXNzPSJxcmxpbmUiIHN0cm9rZT0iIzAwMCIgZD0iTTQgNC41aDdtMiAwaDFtMSAwaDFtMiAwaDdtLTIxIDFoMW01IDBoMW00IDBoMW0yIDBoMW01IDBoMW0tMjEgMWgxbTEgMGgzbTEgMGgxbTEgMGgzbTEgMGgxbTEgMGgxbTEgMGgzbTEgMGgxbS0yMSAxaDFtMSAwaDNtMSAwaDFtMSAwaDJtNCAwaDFtMSAwaDNtMSAwaDFtLTIxIDFoMW0xIDBoM20xIDBoMW0yIDBoMm0zIDBoMW0xIDBoM20xIDBoMW0tMjEgMWgxbTUgMGgxbTQgMGgybTEgMGgxbTUgMGgxbS0yMSAxaDdtMSAwaDFtMSAwaDFtMSAwaDFtMSAwaDdtLTEyIDFoNG0tMTAgMWgybTEgMGgybTIgMGgxbTEgMGgxbTQgMGgybS0xNyAxaDFtNCAwaDJtMSAwaDFtMiAwaDFtMiAwaDFtMSAwaDJtLTIwIDFoMW0xIDBoMW0yIDBoMm0xIDBoMW01IDBoMW0xIDBoNG0tMjAgMWgxbTEgMGgxbTEgMGgybTIgMGgxbTggMGgybS0xNyAxaDZtMiAwaDJtNSAwaDRtLTEzIDFoMm0xIDBoMW0zIDBoMW0xIDBoMW0tMTggMWg3bTEgMGgxbTEgMGgxbTIgMGg0bTIgMGgxbS0yMCAxaDFtNSAwaDFtNSAwaDJtMSAwaDNtMSAwaDJtLTIxIDFoMW0xIDBoM20xIDBoMW0xIDBoMW0xIDBoMm0xIDBoM20xIDBoMm0xIDBoMW0tMjEgMWgxbTEgMGgzbTEgMGgxbTEgMGgxbTEgMGg0bTIgMGgzbS0xOSAxaDFtMSAwaDNtMSAwaDFtMyAwaDJtMSAwaDJtMyAwaDNtLTIxIDFoMW01IDBoMW0yIDBoMW0xIDBoMm0zIDBoMW0xIDBoMm0tMjAgMWg3bTQgMGgxbTIgMGgxbTIgMGgzIi8+PC9nPjwvc3ZnPgo=", size: [232, 232]}
run: {module: qr_codes, function: generate, requires: ["segno==1.6.6"]}
