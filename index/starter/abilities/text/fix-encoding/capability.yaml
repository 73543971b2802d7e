name: text/fix-encoding
version: 1.0.0
description: "Repair mojibake: text that was garbled by being decoded in the wrong encoding."
tags: [ftfy, utf-8, latin-1, charset, corrupted, broken characters, unicode]
inputs:
  - name: text
    type: string
    required: true
    description: The garbled text.
outputs:
  - name: text
    type: string
    required: true
    description: The repaired text.
  - name: changed
    type: boolean
    required: true
    description: Whether anything was repaired.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "cafÃ© crÃ¨me"}
    output: {text: café crème, changed: true}
run: {module: characters, function: fix_encoding, requires: ["ftfy==6.3.1"]}
