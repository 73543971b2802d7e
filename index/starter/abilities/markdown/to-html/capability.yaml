name: markdown/to-html
version: 1.0.0
description: Render Markdown as HTML.
tags: [md, commonmark, gfm, readme, convert, web page, markup]
inputs:
  - name: text
    type: string
    required: true
    description: "Markdown: CommonMark with tables and strikethrough. Front matter is left out."
  - name: allow_html
    type: boolean
    description: Pass raw HTML through instead of escaping it. Only for trusted text.
    default: false
outputs:
  - name: text
    type: string
    required: true
    description: An HTML fragment.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "# Hi\n\nSome *new* <b>text</b>."}
    output: {text: "<h1>Hi</h1>\n<p>Some <em>new</em> &lt;b&gt;text&lt;/b&gt;.</p>\n"}
run: {module: markdown_text, function: to_html, requires: ["markdown-it-py==4.4.0", "mdit-py-plugins==0.8.0"]}
