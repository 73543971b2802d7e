name: text/transliterate
version: 1.0.0
description: Transliterate Unicode text to plain ASCII, removing accents and romanizing other scripts.
tags: [unidecode, diacritics, latin letters, cyrillic, greek, fold]
inputs:
  - name: text
    type: string
    required: true
    description: Text in any script.
outputs:
  - name: text
    type: string
    required: true
    description: ASCII text.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "Crème, Straße, Москва"}
    output: {text: "Creme, Strasse, Moskva"}
run: {module: characters, function: transliterate, requires: ["anyascii==0.3.3"]}
