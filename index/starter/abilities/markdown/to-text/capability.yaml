name: markdown/to-text
version: 1.0.0
description: Strip the formatting from Markdown, leaving plain text.
tags: [md, remove, syntax, markup, unformatted, prose, readme]
inputs:
  - name: text
    type: string
    required: true
    description: "Markdown: CommonMark with tables and strikethrough. Front matter is left out."
outputs:
  - name: text
    type: string
    required: true
    description: The words, with a blank line between blocks.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "# Hi\n\nSee **the** [guide](guide.md).\n\n- one\n- two"}
    output: {text: "Hi\n\nSee the guide.\n\none\ntwo"}
run: {module: markdown_text, function: to_text, requires: ["markdown-it-py==4.4.0", "mdit-py-plugins==0.8.0"]}
