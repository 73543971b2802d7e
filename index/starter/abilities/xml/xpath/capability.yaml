name: xml/xpath
version: 1.0.0
description: Query XML with an XPath expression.
tags: [select, find, extract, nodes, elements, attributes, search]
inputs:
  - name: text
    type: string
    required: true
    description: An XML document. One that declares entities is refused.
  - name: query
    type: string
    required: true
    description: XPath 2.0. The document's own prefixes and default namespace apply.
    schema: {minLength: 1}
  - name: namespaces
    type: object
    description: Further prefixes, each with its URI.
    schema: {additionalProperties: {type: string}}
outputs:
  - name: data
    type: array
    required: true
    description: The results. An element gives its text.
    schema: {items: {type: [string, number, boolean]}}
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {text: "<a xmlns=\"urn:x\"><b n=\"1\">one</b><b n=\"2\">two</b></a>", query: "//b[@n=\"2\"]"}
    output: {data: [two]}
run: {module: xml_data, function: xpath, requires: ["xmltodict==1.0.6", "elementpath==5.1.4", "defusedxml==0.7.1"]}
