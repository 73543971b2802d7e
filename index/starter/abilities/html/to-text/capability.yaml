name: html/to-text
version: 1.0.0
description: Extract the visible text of HTML, without tags, scripts or styles.
tags: [web page, strip tags, plain, readable, content, markup, scrape]
inputs:
  - name: text
    type: string
    required: true
    description: An HTML page or fragment.
outputs:
  - name: text
    type: string
    required: true
    description: One line for each block.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "<h1>Menu</h1><script>x()</script><p>Fish &amp;\n <b>chips</b>"}
    output: {text: "Menu\nFish & chips"}
run: {module: html_pages, function: to_text, requires: ["beautifulsoup4==4.15.0", "lxml==6.2.1", "markdownify==1.2.4"]}
