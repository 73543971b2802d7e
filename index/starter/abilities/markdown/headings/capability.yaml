name: markdown/headings
version: 1.0.0
description: List the headings of a Markdown document, with their levels and lines.
tags: [md, outline, table of contents, toc, sections, titles, headers, structure, readme]
inputs:
  - name: text
    type: string
    required: true
    description: "Markdown: CommonMark with tables and strikethrough. Front matter is left out."
outputs:
  - name: data
    type: array
    required: true
    description: The headings, in order.
    schema: {items: {type: object, properties: {level: {type: integer}, text: {type: string}, line: {type: integer}}, required: [level, text, line]}}
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "---\ntitle: x\n---\n# Guide\n\n## Use `cap`\n"}
    output: {data: [{level: 1, text: Guide, line: 4}, {level: 2, text: Use cap, line: 6}]}
run: {module: markdown_text, function: headings, requires: ["markdown-it-py==4.4.0", "mdit-py-plugins==0.8.0"]}
