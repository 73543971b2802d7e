name: html/links
version: 1.0.0
description: List the links in HTML, with their text and URL.
tags: [web page, hyperlinks, href, anchors, urls, extract, scrape]
inputs:
  - name: text
    type: string
    required: true
    description: An HTML page or fragment.
  - name: base_url
    type: string
    description: The address of the page, to make relative links absolute. It is not fetched.
outputs:
  - name: data
    type: array
    required: true
    description: The links, in order.
    schema: {items: {type: object, properties: {text: {type: string}, url: {type: string}}, required: [text, url]}}
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "<a href=\"../faq\">Help</a>", base_url: "https://example.com/docs/a/"}
    output: {data: [{text: Help, url: "https://example.com/docs/faq"}]}
run: {module: html_pages, function: links, requires: ["beautifulsoup4==4.15.0", "lxml==6.2.1", "markdownify==1.2.4"]}
