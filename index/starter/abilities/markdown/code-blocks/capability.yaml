name: markdown/code-blocks
version: 1.0.0
description: Extract the code blocks from Markdown, with their languages.
tags: [md, fenced, fence, snippets, backticks, source, samples, readme]
inputs:
  - name: text
    type: string
    required: true
    description: "Markdown: CommonMark with tables and strikethrough. Front matter is left out."
  - name: language
    type: string
    description: Keep only the blocks with this language tag.
outputs:
  - name: data
    type: array
    required: true
    description: The blocks, in order.
    schema: {items: {type: object, properties: {language: {type: string}, text: {type: string}, line: {type: integer}}, required: [language, text, line]}}
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "Run:\n\n```sh\nls -l\n```\n"}
    output: {data: [{language: sh, text: "ls -l\n", line: 3}]}
run: {module: markdown_text, function: code_blocks, requires: ["markdown-it-py==4.4.0", "mdit-py-plugins==0.8.0"]}
