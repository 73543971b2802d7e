name: html/select
version: 1.0.0
description: Find the elements of HTML that match a CSS selector, with their text and attributes.
tags: [web page, scrape, query, dom, class, id, nodes, extract, beautifulsoup]
inputs:
  - name: text
    type: string
    required: true
    description: An HTML page or fragment.
  - name: selector
    type: string
    required: true
    description: A CSS selector, as ul.menu > li.
    schema: {minLength: 1}
outputs:
  - name: data
    type: array
    required: true
    description: The matches, in order.
    schema: {items: {type: object, properties: {text: {type: string}, html: {type: string}, attributes: {type: object, additionalProperties: {type: string}}}, required: [text, html, attributes]}}
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "<p>Tea <b class=\"price\">3.50</b></p>", selector: p .price}
    output: {data: [{text: "3.50", html: "<b class=\"price\">3.50</b>", attributes: {class: price}}]}
run: {module: html_pages, function: select, requires: ["beautifulsoup4==4.15.0", "lxml==6.2.1", "markdownify==1.2.4"]}
