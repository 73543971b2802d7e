name: html/to-markdown
version: 1.0.0
description: Convert HTML to Markdown, keeping headings, links, lists and tables.
tags: [web page, md, markdownify, article, markup]
inputs:
  - name: text
    type: string
    required: true
    description: An HTML page or fragment.
outputs:
  - name: text
    type: string
    required: true
    description: Markdown.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "<h1>Hi</h1><p>See <a href=\"/g\">the <b>guide</b></a>.</p>"}
    output: {text: "# Hi\n\nSee [the **guide**](/g)."}
run: {module: html_pages, function: to_markdown, requires: ["beautifulsoup4==4.15.0", "lxml==6.2.1", "markdownify==1.2.4"]}
